// The stages reward-model and prm and the reward `model`, on users' data and models.
import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { labelledStepsOf } from '../../../dist/data/ratings.js';
import { loadRecipe, resume, score, train } from '../../../dist/index.js';
import { countParameters } from '../../../dist/families/catalog.js';
import { byteTokenizer } from '../../../dist/model/byte-tokenizer.js';
import { openSafetensors, writeSafetensors } from '../../../dist/checkpoint/safetensors.js';
import { placeScores } from '../../../dist/parts/shared/scorer/places.js';
import { StepSplitter } from '../../../dist/parts/shared/steps/split.js';
import { withPlans } from '../../../dist/train/plan.js';
import { range } from '../../../dist/util/collections.js';
import { taskOf } from '../../data/helpers.js';
import { familyFolder } from '../../support/families.js';
import { needsSharedData, sharedData } from '../../support/needs.js';
import { assertClose } from '../../support/numbers.js';
import { scratch } from '../../support/scratch.js';
import { engine, recipeFile, refuses, rowsFile, scoresOf, stageOn, trainOn, withChatTemplate } from './support.js';

process.env.RLR_CACHE = scratch();
const model = familyFolder('qwen2');
const PAIRS = range(8).map((at) => ({
  prompt: `${at}+1?`,
  answer: `${at + 1}`,
  chosen: `yes\n${at}`,
  rejected: `no no ${at}`,
}));
const STEPS = range(4).map((at) => ({ prompt: `${at}?`, completions: ['good', 'bad'], labels: [true, false] }));
const REPLIES = [
  { prompt: '3+1?', text: 'yes\n3' },
  { prompt: '3+1?', text: 'no no 3' },
];
const rm = await trainOn(PAIRS, { model, dataset: { test: 2 }, train: { steps: 6, batch: 6 } });
const prm = await trainOn(STEPS, { model, type: 'prm', train: { steps: 12 } });
const rlOn = (reward, rest) => ({
  model: withChatTemplate(familyFolder('llama3')),
  dataset: rowsFile(PAIRS),
  rewards: [{ type: 'model', ...reward }],
  rollout: { prompts: 2, group: 2, max_tokens: 6 },
  train: { steps: 1 },
  ...rest,
});

const planOf = async (recipe) =>
  withPlans(await loadRecipe({ recipe: recipeFile(recipe) }), engine, (plans) => plans.at(-1));

function tensorOf(folder, file, name, shape) {
  const values = new Float32Array(shape[0] * shape[1]);
  openSafetensors([join(folder, file)])({ name, shape }, values);
  return values;
}

test("TRL's, PRM800K's, Math-Shepherd's and ProcessBench's step labels are read", async () => {
  const rated = (text, rating) => ({ text, rating });
  const tree = [
    { completions: [rated('a', 0)], chosen_completion: 0 },
    { completions: [rated('x', -1), rated('y', null)], chosen_completion: null, human_completion: rated('b', null) },
    { completions: [rated('z', -1)], chosen_completion: null, human_completion: null },
  ];
  const shepherd = {
    input: 'Q? Step 1: 1+1 ки\nStep 2: 3-1 ки',
    label: 'Q? Step 1: 1+1 +\nStep 2: 3-1 -',
    task: 'GSM8K',
  };
  for (const [row, ...expected] of [
    [{ prompt: 'Q?', completions: ['a', 'b'], labels: [true, false] }, ['a|b', [1, 0]]],
    [{ prompt: 'Q?', completions: '["a"]', labels: '[0.25]' }, ['a', [0.25]]],
    [
      { question: { problem: 'Q?' }, label: { steps: tree } },
      ['a|b', [1, 1]],
      ['a|x', [null, 0]],
      ['a|b|z', [null, null, 0]],
    ],
    [shepherd, ['Step 1: 1+1|Step 2: 3-1', [1, 0]]],
    [{ problem: 'Q?', steps: ['a', 'b', 'c'], label: 1 }, ['a|b|c', [1, 0, null]]],
  ]) {
    const problem = (await taskOf([row])).train.at(0);
    assert.equal(problem.prompt, 'Q?');
    assert.deepEqual(
      labelledStepsOf(problem).map(({ steps, labels }) => [steps.join('|'), labels]),
      expected,
    );
  }
  const { rejected } = await taskOf([shepherd, { ...shepherd, label: 'Q? Step 1: 1+1 +' }]);
  assert.match(rejected[0].reason, /"label" must repeat "input"/);
});

test('every row of the published samples of PRM800K and Math-Shepherd is usable', needsSharedData(), async () => {
  const long = familyFolder('qwen2', { max_position_embeddings: 4096 });
  for (const [name, rows] of [
    ['prm800k', 6],
    ['math_shepherd', 7],
  ]) {
    const recipe = {
      type: 'prm',
      model: long,
      dataset: { source: join(sharedData, name, 'sample.jsonl'), checker: 'none' },
      train: { max_tokens: 4096 },
    };
    assert.equal((await planOf(recipe)).problems.length, rows);
  }
});

test('a reward model learns its pairs, and is measured beside the longer completion', async () => {
  const { metrics } = rm.steps.at(-1);
  assert.deepEqual(
    ['pairs', 'pair_accuracy', 'longer_accuracy'].map((name) => metrics[`test/${name}`]),
    [2, 1, 0],
  );
  const [byRun, byFolder] = [
    await scoresOf({ source: rm.run }, REPLIES),
    await scoresOf({ source: rm.checkpoint }, REPLIES),
  ];
  assert.ok(byRun[0].value > byRun[1].value + 1);
  assert.deepEqual(byFolder, byRun);
  const [long] = await scoresOf({ source: rm.run }, [{ prompt: '?', text: 'x'.repeat(200) }]);
  assert.deepEqual(long, { value: null, reason: "the prompt and the completion do not fit the scorer's context" });
});

test('a PRM scores the steps that a row came in, or that the splitter finds', async () => {
  const replies = [
    { prompt: '1?', text: 'good\nbad' },
    { prompt: '1?', text: 'goodbad', stepEnds: [4, 7] },
  ];
  const [split, given] = await scoresOf({ source: prm.run }, replies);
  const values = split.steps.map(({ value }) => value);
  assert.ok(values[0] > 0.8 && values[1] < 0.2, `${values}`);
  assert.deepEqual(
    given.steps,
    [4, 7].map((characters, at) => ({ characters, value: values[at] })),
  );
  assert.equal(split.value, values[1]);
  assert.equal((await scoresOf({ source: prm.run, reduce: 'product' }, replies))[0].value, values[0] * values[1]);
});

test("a reward model's score after a token depends only on what came before", async () => {
  const replies = ['ab\ncd', 'ab\nxy'].map((text) => ({ prompt: '?', text }));
  const [one, other] = await scoresOf({ source: rm.run, per: 'token' }, replies);
  assert.deepEqual([one.before, one.steps.slice(0, 3)], [other.before, other.steps.slice(0, 3)]);
  assert.notEqual(one.steps[3].value, other.steps[3].value);
  const [byStep] = await scoresOf({ source: rm.run, per: 'step' }, replies);
  assert.deepEqual(byStep.steps, [one.steps[2], { characters: 5, value: one.value }]);
});

test("with another tokenizer, a score appears at the sampled token that completes the scorer's", () => {
  const words = ['?', 'ab', 'cde', ''];
  const encode = (text) => text.match(/\?|ab|cde/g).map((word) => words.indexOf(word));
  const decode = (ids) => ids.map((id) => words[id]).join('');
  const tokenizer = {
    endId: 3,
    specialTexts: [],
    renderPrompt: String,
    encodePrompt: encode,
    encodeStart: encode,
    decode,
  };
  const completion = {
    problem: { prompt: '?' },
    text: 'abcde',
    tokens: [...Buffer.from('abcde'), 256],
    finish: 'stop',
  };
  const cutting = { per: 'token', splitter: new StepSplitter({ split: 'lines' }), tokenizer: byteTokenizer };
  const { places } = placeScores({ tokenizer, scorer: { kind: 'reward-model' } }, completion, cutting);
  assert.deepEqual(places, [0, 0, 1, 1, 1, 2, 3]);
});

test('rated completions train a head by a column, and a frozen trunk stays as it was', async () => {
  const rows = ['short', 'wordy wordy'].map((completion, at) => ({ prompt: '?', completion, concise: [0.9, 0.2][at] }));
  const scorer = { frozen_trunk: true, members: 3 };
  const { run, checkpoint } = await trainOn(rows, {
    model,
    scorer,
    replies: { form: 'rated', label: 'concise' },
    train: { steps: 60, lr: 0.02, schedule: 'linear' },
  });
  const scores = await scoresOf(
    { source: run, probability: true },
    rows.map(({ completion }) => ({ prompt: '?', text: completion })),
  );
  assertClose(
    scores.map(({ value }) => value),
    [0.9, 0.2],
    0.05,
  );
  const trunk = (folder) => tensorOf(folder, 'model.safetensors', 'model.layers.1.mlp.down_proj.weight', [48, 72]);
  assert.deepEqual(trunk(checkpoint), trunk(model));
});

test("odin's heads are orthonormal, and the reward does not read the second", async () => {
  const { checkpoint } = await trainOn(PAIRS, { model, scorer: { heads: ['score', 'length'], orthonormal: true } });
  const weights = tensorOf(checkpoint, 'values.safetensors', 'score.weight', [2, 48]);
  const dot = (a, b) => range(48).reduce((total, at) => total + weights[48 * a + at] * weights[48 * b + at], 0);
  assertClose([dot(0, 0), dot(1, 1), dot(0, 1)], [1, 1, 0], 1e-6);
  const read = async () => [
    await scoresOf({ source: checkpoint }, REPLIES),
    await scoresOf({ source: checkpoint, head: 'length' }, REPLIES),
  ];
  const [before, file] = [await read(), join(checkpoint, 'values.safetensors')];
  const head = [{ name: 'score.weight', shape: [2, 48], values: Float32Array.from(weights).fill(0, 48) }];
  await writeSafetensors(file, head, head);
  rmSync(join(checkpoint, 'rlr-state.json'));
  assert.deepEqual(await read(), [before[0], [{ value: 0 }, { value: 0 }]]);
});

test('a scorer trains alike in any micro-batches, and resumes bit for bit', async () => {
  for (const own of [{ lora: { rank: 2 } }, { scorer: { frozen_trunk: true, members: 2 } }]) {
    const stage = { model, ...own, train: { steps: 3, batch: 4 } };
    const whole = await trainOn(PAIRS, stage);
    const split = await trainOn(PAIRS, { ...stage, train: { ...stage.train, micro_batch: 8 } });
    assertClose(
      ...[split, whole].map(({ steps }) => steps.flatMap(({ metrics }) => [metrics.loss, metrics.grad_norm])),
      1e-4,
    );
    const stopper = new AbortController();
    const reporter = { info() {}, warn() {}, start: () => ({ update: () => stopper.abort(), finish() {} }) };
    const { run, status } = await trainOn(PAIRS, stage, { reporter, signal: stopper.signal });
    assert.equal(status, 'interrupted');
    await refuses(scoresOf({ source: run }, REPLIES), /has not finished/);
    assert.equal((await resume({ ...engine, run })).weights_sha256, whole.weights_sha256);
  }
});

test('an earlier stage pays a policy with another chat template, and rlr score finds it again', async () => {
  const stages = [{ name: 'rm', ...stageOn(PAIRS, { model }) }];
  const recipe = recipeFile(rlOn({ source: 'rm' }, { stages }));
  const file = rowsFile([{ prompt: '3+1?', completion: 'yes' }]);
  await refuses(score({ ...engine, subject: file, recipe }), /stage rm is not in the cache/);
  const { run } = await train({ ...engine, recipe });
  assert.equal(typeof (await score({ ...engine, subject: file, recipe })).rows[0].rewards.model, 'number');
  const { rows, changed } = await score({ ...engine, subject: run });
  assert.deepEqual([new Set(rows.map(({ total }) => total)).size, changed], [4, 0]);
});

test('memory is planned for a scorer, and for its optimizer where it is updated', async () => {
  const peakWith = async (reward) => {
    return (await planOf({ ...rlOn(), rewards: [reward] })).memory.expectedPeak;
  };
  const parameters = countParameters((await planOf(stageOn(PAIRS, { model }))).source.config);
  const [bare, frozen] = [await peakWith('length'), await peakWith({ type: 'model', source: rm.run })];
  assert.ok(frozen - bare >= 2 * parameters);
  assert.ok((await peakWith({ type: 'model', source: rm.run, update: {} })) - frozen >= 12 * parameters);
});

test('a stage that is like another takes its settings under its own', async () => {
  const first = { name: 'rm', ...stageOn(PAIRS, { model, train: { steps: 7 } }) };
  const recipeWith = (like) =>
    recipeFile(rlOn({ source: 'twin' }, { stages: [first, { name: 'twin', like, seed: 5, train: { lr: 0.5 } }] }));
  const [twin] = (await loadRecipe({ recipe: recipeWith('rm') })).recipe.stages;
  assert.deepEqual(
    [twin.name, twin.type, twin.seed, twin.train.steps, twin.train.lr],
    ['twin', 'reward-model', 5, 7, 0.5],
  );
  await refuses(loadRecipe({ recipe: recipeWith('rn') }), /no earlier stage\. Did you mean "rm"/);
});

test('mistakes are named before any training', async () => {
  const classifier = scratch({
    'config.json': JSON.stringify({
      model_type: 'qwen2',
      architectures: ['Qwen2ForTokenClassification'],
      num_labels: 3,
    }),
  });
  const steps = (rest, rows = STEPS) => stageOn(rows, { model, type: 'prm', ...rest });
  for (const [recipe, message] of [
    [rlOn({ source: model }), /is a language model, not a scorer/],
    [rlOn({ source: 'nowhere' }), /nowhere/],
    [rlOn({ source: classifier }), /labels wrong and right.*has 3/],
    [rlOn({ source: rm.run, head: 'scor' }), /no head "scor"\. Did you mean "score"/],
    [rlOn({ source: rm.run, ensemble: [prm.run] }), /cannot mix/],
    [rlOn({ source: prm.run, per: 'token' }), /is a PRM/],
    [rlOn({ source: rm.run }, { model: rm.checkpoint }), /is a scorer, and cannot write completions/],
    [rlOn({ source: rm.run }, { losses: ['bradley-terry'] }), /needs a stage of the type reward-model/],
    [steps({}, PAIRS), /8 have no labelled steps/],
    [steps({}, [{ ...STEPS[0], labels: [true] }]), /in row 1, "labels" must be a list with a label for each of the 2/],
    [steps({ labels: { from: 'checker' } }), /no program checks the steps/],
    [steps({ labels: { from: 'rollouts' } }), /judged by their answers/],
    [steps({ losses: ['bradley-terry'] }), /needs pairs/],
    [steps({ scorer: { template: '{prompt}{answer}' } }), /reads the gold answer, and row 1 has none/],
    [stageOn(STEPS, { model }), /4 have no pair/],
    [stageOn([{ ...PAIRS[0], margin: 'wide' }], { model }), /"wide" in "margin"/],
    [stageOn(PAIRS, { model, losses: [{ type: 'bradley-terry', flip: 0.1 }] }), /need a teacher/],
  ])
    await refuses(train({ ...engine, recipe: recipeFile(recipe) }), message);
});
