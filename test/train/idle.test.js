// Nothing is silently idle, the dry run refuses what the run would, and a refusal's advice works.
import assert from 'node:assert/strict';
import { existsSync, statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { parse } from 'yaml';
import { dryRun, resume, RunError, train, UserError } from '../../dist/index.js';
import { createPart } from '../../dist/parts/registry.js';
import { requireRun } from '../../dist/store/runs.js';
import { withStore } from '../../dist/store/store.js';
import { planVariants } from '../../dist/sweep/variants.js';
import { range } from '../../dist/util/collections.js';
import { familyFolder } from '../support/families.js';
import { scratch } from '../support/scratch.js';

const rows = (extra) => range(200).map((n) => JSON.stringify({ prompt: `${n}+3?`, answer: `${n + 3}`, ...extra(n) }));
const reward = (score) =>
  `export default { seam: 'reward', create: () => ({ score: (all, { step }) => all.map(${score}) }) };`;
const common = `model: {shape: {layers: 1, width: 16, heads: 2, mlp: 32, context: 256}}
dataset: ./plain.jsonl
train: {steps: 1, lr: 0.01}
eval: {limit: 1, max_tokens: 1}
`;
const folder = scratch({
  'plain.jsonl': rows(() => ({})).join('\n'),
  'pairs.jsonl': rows((n) => ({ chosen: `${n + 3}`, rejected: 'no' })).join('\n'),
  'even.mjs': reward('({ tokens }) => 1 - (tokens[0] % 2)'),
  'late.mjs': reward('({ sample }) => (step < 2 ? sample % 2 : 1.5)'),
  'penalty.mjs': reward('({ sample }) => -(sample % 2)'),
  'signed.mjs': reward('({ sample }) => (step < 2 ? 2 * (sample % 2) - 1 : 2 + (sample % 2))'),
  'steps.mjs': `export const process = (all) => all.map(({ steps }) => ({ steps: steps.map(({ length }) => length % 2) }));`,
  'opaque.mjs': `export default { seam: 'filter', create: () => ({ keep: (groups) => groups }) };`,
  'declared.mjs': `export default { seam: 'filter', create: () => ({ reads: [], keep: (groups) => groups }) };`,
  'rl.yaml': `${common}rewards: [math]\nrollout: {prompts: 4, group: 4, max_tokens: 4}\n`,
  'penalty.yaml': 'extends: ./rl.yaml\nreplace: [rewards]\nrewards: [./penalty.mjs, length]',
  'sft.yaml': `${common}type: sft\n`,
});
process.env.RLR_CACHE = scratch();
const at = (name) => join(folder, name);
const store = at('runs');
const request = (methods, ...set) => ({ recipe: at('rl.yaml'), with: methods, set, store, threads: 1 });
const label = ({ with: methods, set }) => [...methods, ...set].join(' ');

/** The dry run's refusal, which the run must give too. */
async function refusal(options) {
  const [dry, real] = [await dryRun(options).catch((error) => error), await train(options).catch((error) => error)];
  assert.ok(dry instanceof UserError, `${label(options)} passes`);
  assert.equal(real.message, dry.message);
  return dry.problem;
}

test('what cannot act is refused, and the --set that the refusal gives ends it', async () => {
  const second = 'rewards=[math, length]';
  for (const [options, message] of [
    [
      request(['pacs', 'laconic']),
      /reward "budget" can do nothing.*"classifier" reads no advantages.*method "laconic"/,
    ],
    [request(['sdpo', 'pear']), /reward "phase-entropy" can do nothing.*"distillation"/],
    [request(['sdpo'], second), /reward "length" can do nothing/],
    [request(['pacs', 'aem']), /modifier "sureness" can do nothing/],
    [request(['pacs', 'sus']), /shaper "novel-successes" can do nothing/],
    [request(['sus'], 'algorithm=iterative-dpo'), /shaper "novel-successes" can do nothing.*"preference"/],
    [request(['pacs', 'treerl']), /advantage "subtree" can do nothing/],
    [request(['pacs'], 'advantage.scale=none'), /advantage "group" can do nothing/],
    [request(['pacs'], 'rewards.math.formula=2*score'), /rewards\.math\.formula can do nothing/],
    [request(['pacs'], 'rewards.math.weight={from: 1, to: 2}'), /rewards\.math\.weight can do nothing/],
    [request(['aem', 'selaur']), /"sureness" can do nothing.*"uncertainty" replaces the advantages/],
    [request(['g-ra']), /priority can do nothing.*none to gate/],
    [request([], 'rewards=[{type: math, priority: 1}, {type: length, weight: 0}]'), /none to gate/],
    [request(['noisy-rewards', 'dro-r3']), /noise can do nothing.*weight 0/],
    [request([], 'rewards=[math, {type: format, weight: 0, noise: {flip: 0.5}}]'), /format\.noise can do nothing/],
    [request(['weighted-grpo', 'dro-r3']), /formula can do nothing.*weight 0/],
    [request(['ar3po'], 'algorithm=dapo', 'algorithm.overlong=0'), /filter "reuse" can do nothing.*"varied"/],
    [request(['coba-rl'], 'train.steps=30'), /"budgeted" can do nothing.*no past visit/],
    [request(['pacs'], 'rewards=[f1]'), /"pacs" needs a main reward that is 0 or 1, but "f1" gives partial credit/],
    [request(['recommended'], 'rewards=[confidence]'), /"recommended" needs a main reward that is 0 or 1/],
    [request(['selaur'], 'rewards=[cosine-length]'), /is from 0 to 1, but "cosine-length" scores from -1 to 1/],
    [request(['step-sum'], 'rewards=[math, {type: implicit, name: process}]'), /a reward that is from 0 to 1/],
    [request([], 'algorithm.kl_in=reward'), /algorithm\.kl_in can do nothing/],
    [request([], 'algorithm.kl_estimator=k2'), /algorithm\.kl_estimator can do nothing/],
    [request(['pacs'], 'algorithm.aggregate=token-sum'), /aggregate can do nothing.*no losses\.policy\.aggregate/],
  ]) {
    const problem = await refusal(options);
    assert.match(problem, message);
    await dryRun({ ...options, set: [...options.set, /--set '?(\S+?)'?$/.exec(problem)[1]] });
  }
});

test('other idle parts, and parts that lack what they read, are refused before anything trains', async () => {
  const sft = (methods, ...set) => ({ ...request(methods, ...set), recipe: at('sft.yaml') });
  const steered = 'rewards=[math, {type: length, weight: 0, max: {from: 9, to: 5}}]';
  const typo = 'rewards.math.weight={type: lagrange, metric: reward/maht, rate: 1}';
  for (const [options, message] of [
    [request(['recap']), /mixer "convergence" can do nothing.*only one/],
    [request(['g-ra'], 'rewards=[math, length]'), /"g-ra" can do nothing here: this replaces all that it sets/],
    [request([], 'rewards.math.weight=0'), /every reward has weight 0/],
    [request([], steered), /length\.max can do nothing.*a controller sets it/],
    [request([], typo), /needs the reward "maht".*Did you mean "math"/],
    [request([], 'algorithm=ppo', 'losses.policy=classifier', 'modifiers=[]'), /critic would be trained in vain/],
    [request(['oreal'], 'train.steps=25', 'modifiers.token-credit.warmup=30'), /all 25 steps lie within/],
    [sft(['laconic']), /method "laconic" can do nothing in a stage of type sft/],
    [sft([], 'losses=[clipped]'), /needs advantages, which a stage of type sft does not have/],
    [request(['grm']), /no row of .* is left to train on/],
    [request([], 'rollout.max_prompt_tokens=1'), /no row of .* is left to train on/],
    [request(['mira']), /needs an environment that gives info\.progress/],
    [request(['vpr']), /needs an environment that rewards each turn/],
    [request(['verpo']), /needs the result of each test/],
    [request(['verpo'], `rewards=[${at('even.mjs')}]`), /needs the result of each test/],
    [request(['recap'], 'rewards=[math, length]', 'train.steps=30', 'mixer.window=15'), /within twice mixer\.window/],
    [request(['sus'], 'rewards=[answer-likelihood]'), /from 0.5 up for right, but .* from -Infinity to 0/],
    [request([], 'rewards=[math, {type: length, name: process}]', 'filters=[consistent]'), /"process" gives none/],
    [request(['customized-grpo', 'heron'], 'rewards=[math, length]'), /needs each reward apart/],
    [request([], 'advantage={type: by-column, column: task}'), /"task", which no row/],
  ])
    assert.match(await refusal(options), message);
  assert.ok(!existsSync(store));
});

test('what is watched, read by name, or perhaps read by a part of the user is let through', async () => {
  const withFilter = (file) => request(['pacs', 'laconic'], `filters=[${at(file)}]`);
  for (const options of [
    request(['pacs'], 'rewards=[math, {type: length, weight: 0, when: outcome > 0}]'),
    request(['sdpo'], 'rewards=[math, format]', 'losses.policy.feedback=format'),
    request(['pacs', 'noisy-rewards']),
    request(['pacs', 'laconic'], 'filters=[stratified]'),
    request(['selaur', 'laconic']),
    request([], 'rewards=[{type: math, weight: 0, noise: {flip: 0.5}}, {type: length, when: outcome > 0}]'),
    request(['coba-rl']),
    request([], 'algorithm={kl: 0.1, kl_in: reward, kl_estimator: k2, aggregate: token-sum}'),
    request([], 'algorithm.kl_in=loss'),
    withFilter('opaque.mjs'),
  ])
    await assert.doesNotReject(dryRun(options), label(options));
  assert.match(await refusal(withFilter('declared.mjs')), /"budget" can do nothing/);
});

test('a main reward that declares no range stops the run at the first step that breaks the need', async () => {
  const late = [`rewards=[${at('late.mjs')}]`, 'train.steps=3'];
  await assert.rejects(train(request(['pacs'], ...late)), /is 0 or 1, but "late" gave 1\.5 at step 2/);
  await assert.rejects(train(request(['selaur'], ...late)), /is from 0 to 1, but "late" gave 1\.5 at step 2/);
  assert.equal((await train(request(['pacs'], ...late, 'needs.binary_outcome=false'))).status, 'finished');
});

test('a default that tells right from wrong must fall among the scores, and the advice works', async () => {
  const penalised = (method, ...set) => train({ ...request([method], ...set), recipe: at('penalty.yaml') });
  for (const method of ['sus', 'g-ra']) {
    const { problem } = await penalised(method).catch((error) => error);
    assert.match(problem, /"penalty" gave from -1 to 0 by step 1, all on one side/);
    await penalised(method, `${/--set (.*)<score>/.exec(problem)[1]}0`);
  }
  await train(request(['sus'], `rewards=[${at('signed.mjs')}]`, 'train.steps=2'));
  const { problem } = await penalised('diver').catch((error) => error);
  const solved = /\{type: formula.*?\}/.exec(problem)[0].replace(/<.*>/, '0');
  const { steps } = await train(request(['diver'], `rewards=[${at('penalty.mjs')}, ${solved}]`));
  assert.equal(steps[0].metrics['reward/solved'], 0.5);
});

test('recap weighs rewards alike on any scale', async () => {
  const weightsOn = async (scale) => {
    const mixer = await createPart('mixer', { type: 'convergence', window: 1, temperature: 5, best: 1 }, { seed: 0 });
    const logged = {};
    for (const [at, rising] of [0, 0.5, 1].entries()) {
      const components = Object.entries({ rising, flat: 0 }).map(([name, value]) => {
        const scores = [value, 1].map((one) => ({ value: scale(one) }));
        return { name, weight: 1, open: [true, true], scores };
      });
      mixer.mix(components, [{}, {}], { step: at + 1, log: (name, value) => (logged[name] = value.toFixed(5)) });
    }
    return logged;
  };
  const unit = await weightsOn((value) => value);
  assert.ok(unit['weight/rising'] > 1.1);
  assert.deepEqual(await weightsOn((value) => 1 + 4 * value), unit);
});

test("a sweep's grid may turn off what a method acts on, but not at every point, and a refusal names the point", async () => {
  const plan = (...grid) => planVariants({ ...request(['g-ra']), recipes: [at('penalty.yaml')], grid });
  assert.equal((await plan('rewards.length.weight=0,0.2')).length, 2);
  await assert.rejects(plan('rewards.length.weight=0', 'train.lr=1,2'), /grid's length.weight=0, lr=1: .*none to gate/);
  await assert.rejects(plan('algorithm.kl_in=loss,reward'), /kl_in can do nothing/);
});

test("the dry run checks the run's name and store, and a stored run with an idle part still resumes", async () => {
  const options = { ...request(['pacs'], `rewards=[${at('even.mjs')}, {type: length, weight: 0}]`), name: 'taken' };
  await train(options);
  assert.match(await refusal(options), /a run named "taken" exists/);
  assert.match(await refusal({ ...options, name: '../up' }), /cannot name a run/);
  for (const run of [dryRun, train]) await assert.rejects(run({ ...options, store: at('plain.jsonl/runs') }), RunError);

  await withStore(options, 'write', (opened) => {
    const { id, recipe } = requireRun(opened, 'taken');
    recipe.rewards[1].weight = 1;
    opened.sql('UPDATE runs SET recipe = ? WHERE id = ?').run(JSON.stringify(recipe), id);
  });
  assert.equal((await resume({ store, threads: 1, run: 'taken', steps: 2, force: true })).status, 'finished');
});

test('the dry run reads the weights of a local model', async () => {
  const model = familyFolder('qwen2');
  const options = request([], `model=${model}`);
  await dryRun(options);
  const file = join(model, 'model.safetensors');
  truncateSync(file, statSync(file).size - 4);
  assert.match(await refusal(options), /not a whole safetensors file/);
});

test('the reward that a method asks for makes it train', async () => {
  for (const method of ['par', 'red', 'prof', 'step-sum']) {
    const advised = parse(/\{type: .*?\}/.exec(await refusal(request([method])))[0]);
    // A module takes the same keys as a Python function, and needs no Python.
    const own = advised.type === 'model' ? { source: 'rm' } : { type: 'module', source: `${at('steps.mjs')}:process` };
    const recipe = {
      extends: at('rl.yaml'),
      stages: advised.type === 'model' ? [{ name: 'rm', type: 'reward-model', train: { steps: 1 } }] : [],
      dataset: at('pairs.jsonl'),
      rewards: [at('even.mjs'), { ...advised, ...own }],
    };
    const file = join(scratch({ 'advised.json': JSON.stringify(recipe) }), 'advised.json');
    const { steps } = await train({ ...request([method]), recipe: file });
    assert.equal(steps[0].metrics[`missing/${advised.name}`], 0, method);
  }
});
