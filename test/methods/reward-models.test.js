// The methods of reward models on their demos, and the lab's PRM.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { labTask } from '../../dist/data/lab.js';
import { loadRecipe, train } from '../../dist/index.js';
import { byteTokenizer } from '../../dist/model/byte-tokenizer.js';
import { corrupted } from '../../dist/parts/shared/scorer/co-training.js';
import { scorerExamples } from '../../dist/train/scorer/batch.js';
import { sigmoid } from '../../dist/util/logistic.js';
import { mean, standardDeviation } from '../../dist/util/numbers.js';
import { Random } from '../../dist/util/random.js';
import { familyFolder } from '../support/families.js';
import { engine, recipeFile, rowsFile, withChatTemplate } from '../train/scorer/support.js';
import { assertClose } from '../support/numbers.js';
import { demo, trainSmall } from './demo.js';

const BRIEF = [
  'dataset.limit=16',
  'stages.rm.train={steps: 4, batch: 4, lr: 1.0e-3}',
  'stages.rm.dataset.limit=16',
  'stages.rm.eval.limit=2',
];
const briefly = (method) => demo(method, { steps: 1, set: BRIEF });
const alone = (method, steps, ...set) => trainSmall('lab-rm', { with: [method], steps, set: [...BRIEF, ...set] });
const scoresOf = ({ steps }, name = 'quality', step = 0) =>
  steps[step].rollouts.map(({ scores }) => scores[name].value);
const lab = labTask();

const RETRAINING = ['odin', 'grm', 'secrets-of-rlhf-2', 'brme', 'reward-based-scaling'];

for (const method of RETRAINING) {
  test(`${method} pays the same rollouts by another reward model`, async () => {
    const { plain, changed } = await briefly(method);
    assert.deepEqual(...[plain, changed].map(({ steps }) => steps[0].rollouts.map(({ text }) => text)));
    assert.ok(scoresOf(changed).every((score, at) => Number.isFinite(score) && score !== scoresOf(plain)[at]));
  });
}

test('brme pays no less than its worst head, and no more than its surest', async () => {
  const paid = async (...set) => scoresOf(await alone('brme', 1, ...set));
  const [blend, worst, surest] = [
    await paid(),
    await paid('rewards.quality.caution=1'),
    await paid('rewards.quality.caution=0'),
  ];
  assertClose(
    blend,
    worst.map((low, at) => 0.4 * low + 0.6 * surest[at]),
    1e-9,
  );
  assert.ok(worst.every((low, at) => low <= surest[at]) && worst.some((low, at) => low < surest[at]));
});

test("odin's loss takes length out of the score", async () => {
  const correlationWith = async (stage) => {
    const recipe = { extends: 'lab', algorithm: null, rewards: null, rollout: null, type: 'reward-model', ...stage };
    const set = ['dataset.limit=160', 'eval={limit: 60}', 'train={steps: 20, batch: 8, lr: 1.0e-3}'];
    const { steps } = await train({ ...engine, recipe: recipeFile(recipe), set });
    return Math.abs(steps.at(-1).metrics['validation/length_correlation']);
  };
  const { scorer, losses } = (await loadRecipe({ recipe: 'lab-rm', with: ['odin'] })).recipe.stages.at(-1);
  const [plain, changed] = [await correlationWith({}), await correlationWith({ scorer, losses })];
  assert.ok(changed < plain / 2, `${plain} and ${changed}`);
});

test("par pays the sigmoid of a score less one reference reply's", async () => {
  const { plain, changed } = await briefly('par');
  const raw = scoresOf(plain);
  const references = changed.steps[0].rollouts.map(({ reward }, at) => raw[at] - Math.log(reward / (1 - reward)));
  assertClose(
    references,
    references.map((_, at) => references[at - (at % 8)]),
    1e-9,
  );
  assertClose(changed.steps[0].metrics['quality/raw'], mean(raw), 1e-9);
  assert.equal(new Set(references.map((score) => score.toFixed(6))).size, 4);
});

test("rm-ensembles-wco-uwo pays at most the first member's z-score", async () => {
  const { plain, changed } = await briefly('rm-ensembles-wco-uwo');
  const raw = scoresOf(plain);
  const gaps = scoresOf(changed).map((worst, at) => (raw[at] - mean(raw)) / standardDeviation(raw) - worst);
  assert.ok(gaps.every((gap) => gap > -1e-9) && gaps.some((gap) => gap > 0.1));
});

test("variance-aware-rlhf charges a reply's divergence by the heads' variance", async () => {
  const changed = await alone('variance-aware-rlhf', 2);
  const [quality, doubt, kl] = ['quality', 'doubt', 'kl'].map((name) => scoresOf(changed, name, 1));
  assert.ok(doubt.every((variance) => variance > 0.001) && kl.every((ratio) => ratio !== 0));
  const paid = changed.steps[1].rollouts.map(({ reward }) => reward);
  assertClose(
    paid,
    quality.map((score, at) => score - 0.1 * doubt[at] * kl[at]),
    1e-9,
  );
  assertClose(mean(scoresOf(changed)), 0, 1e-9);
});

test("cooper's verifier pays a probability, and is another after each step", async () => {
  const run = (...set) => alone('cooper', 2, ...set);
  const [updated, frozen] = [
    await run(),
    await run('rewards.quality.update=null', 'rewards.quality.probability=false'),
  ];
  assertClose(scoresOf(updated), scoresOf(frozen).map(sigmoid), 1e-9);
  const solved = updated.steps[0].groups.filter((group) => group.some(({ correct }) => correct));
  assert.equal(updated.steps[0].metrics['quality/pairs'], solved.length);
  const still = await run('rewards.quality.update.lr=0');
  assert.ok(scoresOf(updated, 'quality', 1).every((score, at) => score !== scoresOf(still, 'quality', 1)[at]));
  const right = { text: '47+5=52\nA:52', problem: { answer: '52' } };
  assert.match(corrupted(right, lab, new Random(1)), /^47\+5=52\nA:5[^2]$/);
});

test('conciseness-reward multiplies a right answer, and leaves a wrong one at 0', async () => {
  const set = ['model=base', 'dataset={source: lab, limit: 16}'];
  const { steps } = await trainSmall('lab-padded', { with: ['conciseness-reward'], steps: 3, set });
  const formula = (right, concise, solved) => right * (1 + concise * (Math.exp(-0.5) + Math.exp(solved)));
  assertClose(formula(1, 0.8, 1 / 4), 2.5124, 1e-4);
  assert.ok(steps[1].rollouts.some(({ reward }) => reward > 1));
  for (const group of steps[1].groups) {
    const solved = mean(group.map(({ correct }) => Number(correct)));
    const expected = group.map(({ correct, scores }) => formula(correct, Math.max(0.1, scores.quality.value), solved));
    assertClose(
      group.map(({ reward }) => reward),
      expected,
      1e-9,
    );
  }
});

test('a reward model gives a score after every sampled token', async () => {
  const { steps } = await trainSmall('lab-rm', { steps: 1, set: [...BRIEF, 'rewards.quality.per=token'] });
  for (const group of steps[0].groups) {
    assert.equal(new Set(group.map(({ scores }) => scores.quality.before)).size, 1);
    for (const {
      tokens,
      scores: { quality },
    } of group) {
      assert.equal(quality.tokenScores.length, tokens.length);
      assertClose(quality.tokenScores.at(-1), quality.value, 1e-3);
    }
  }
});

test("every method trains on a user's pairs and chat model, under LoRA", async () => {
  const rows = [1, 2, 3, 4].map((n) => ({
    prompt: `${n}+1?`,
    answer: `${n + 1}`,
    chosen: `It is ${n + 1}`,
    rejected: 'No',
  }));
  const recipe = recipeFile({
    model: withChatTemplate(familyFolder('qwen2')),
    lora: { rank: 2 },
    dataset: rowsFile(rows),
    stages: [{ name: 'rm', type: 'reward-model', replies: { max_tokens: 4 }, train: { steps: 2, batch: 2 } }],
    rewards: [{ type: 'model', name: 'quality', source: 'rm' }],
    rollout: { prompts: 2, group: 2, max_tokens: 4 },
    train: { steps: 1 },
  });
  for (const method of [...RETRAINING, 'par', 'rm-ensembles-wco-uwo', 'variance-aware-rlhf', 'cooper']) {
    const { steps } = await train({ ...engine, recipe, with: [method] });
    assert.ok(steps[0].metrics.grad_norm > 0, method);
  }
});

/** What the last earlier stage of a recipe trains on. `reference` stands in for the model that samples. */
async function examplesOf(request, problems, reference) {
  const stage = (await loadRecipe(request)).recipe.stages.at(-1);
  const policy = { tokenizer: byteTokenizer, contextLength: 512, scorer: { ...stage.scorer, kind: stage.type } };
  const model = async (name) => (name === 'policy' ? policy : { ...policy, ...reference });
  return scorerExamples(stage, problems, { step: 1, task: lab, model });
}
const slipped = { id: '1', prompt: '47+5-9?', answer: '43', completion: '47+5=52\n52-9=44\nA:44', columns: {} };

test("the lab's PRM trains on a reply's steps, and on near misses of each", async () => {
  const [whole, ...variants] = await examplesOf({ recipe: 'lab-prm', set: ['stages.prm.labels.variants=6'] }, [
    slipped,
  ]);
  assert.deepEqual(
    [whole.labels, whole.places],
    [
      [1, 0, 1],
      [8, 16, 21],
    ],
  );
  assert.equal(variants.length, 18);
  const right = variants.filter(({ labels }) => labels.at(-1) === 1);
  assert.deepEqual(
    right.map(({ text, labels }) => [text, labels]),
    [['47+5=52\n52-9=43\n', [null, 1]]],
  );
});

test('rollouts label a step by whether they reach the answer, or by how many do', async () => {
  // One in four continuations of the first step is right, and none of the second.
  const generate = async (requests) =>
    requests.map(({ context, maxTokens }, at) => {
      assert.ok(maxTokens >= 10);
      const text = at % 4 === 0 && !byteTokenizer.decode(context).includes('44') ? 'A:43' : 'A:44';
      return { tokens: [...byteTokenizer.encode(text), 256], logProbs: [], entropies: [], finish: 'stop' };
    });
  for (const [soft, expected] of [
    [false, [1, 0, 0]],
    [true, [0.25, 0, 0]],
  ]) {
    const set = [`stages.prm.labels={from: rollouts, rollouts: 4, soft: ${soft}}`, 'stages.prm.replies.max_tokens=10'];
    assert.deepEqual((await examplesOf({ recipe: 'lab-prm', set }, [slipped], { generate }))[0].labels, expected);
  }
});

test("reward-based-scaling sets each text's ending against the others'", async () => {
  const texts = ['one two three', 'four five six'].map((prompt, id) => ({ id, prompt, columns: {} }));
  const examples = await examplesOf({ recipe: 'lab-rm', with: ['reward-based-scaling'] }, texts);
  assert.deepEqual(
    examples.map(({ group, problem, text }) => `${group}: ${problem.prompt}|${text}`),
    ['0: one two| three', '0: one two| six', '1: four five| six', '1: four five| three'],
  );
});
