// The algorithms in the real loop. bench/algorithms.js measures how much each one learns.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { dryRun, list, loadRecipe, train } from '../../dist/index.js';
import { mean } from '../../dist/util/numbers.js';
import { assertResumes, trainSmall } from '../methods/demo.js';
import { TINY } from '../support/cli.js';
import { assertClose } from '../support/numbers.js';
import { scratch } from '../support/scratch.js';

const folder = scratch(TINY);
const recipe = join(folder, 'tiny.yaml');
const tiny = (set, steps = 2) => trainSmall(recipe, { set, steps });
const curve = ({ steps }, name) => steps.map(({ metrics }) => metrics[name]);
const recipeOf = async (...set) => (await loadRecipe({ recipe, set })).recipe;
const isVaried = (group) => new Set(group.map(({ correct }) => correct)).size > 1;
const isTrained = (group) => group.every(({ advantage }) => advantage !== null);

async function warningsOf(set) {
  const warnings = [];
  const reporter = { info() {}, warn: (text) => warnings.push(text), start: () => ({ update() {}, finish() {} }) };
  const small = ['eval.bench=[]', 'rollout.group=2', ...set];
  const { steps } = await train({ recipe, set: small, store: scratch(), threads: 1, reporter });
  return { steps, warnings };
}

test("every algorithm's updates differ only by rounding when the batch is cut into micro-batches", async () => {
  const algorithms = list('parts').parts.filter(({ seam }) => seam === 'algorithm');
  assert.equal(algorithms.length, 16);
  for (const { type } of algorithms) {
    // A cut shows as a prompt that is computed twice, which takes several rollouts of it.
    const several = type === 'rejection-sampling' ? ', count: 4, only_right: false' : '';
    const set = [`algorithm={type: ${type}, minibatches: 2${several}}`, 'train.precision=float32', 'rollout.group=8'];
    const [whole, cut] = [await tiny(set, 1), await tiny([...set, 'train.micro_batch=6'], 1)].map(
      ({ steps }) => steps[0].metrics,
    );
    assert.ok(whole.grad_norm > 0 && whole.logprob_gap === 0, type);
    assert.ok(cut.trained_tokens > whole.trained_tokens, `${type} was not cut`);
    for (const name of ['loss', 'grad_norm', 'value_loss', 'value_grad_norm'].filter((one) => one in whole))
      assertClose(cut[name], whole[name], 1e-4 * Math.max(1, whole[name]), `${type} ${name}`);
  }
});

test('the algorithms whose point is their clip use it by default', async () => {
  for (const type of ['dapo', 'ppo', 'gspo', 'gmpo', 'cispo, max_ratio: 1.2'])
    assert.ok(mean(curve(await tiny([`algorithm={type: ${type}}`, 'train.lr=3e-3'], 1), 'clipped')) > 0, type);
  assert.equal((await recipeOf('algorithm=sapo')).updates.minibatches, 4);
});

test('dapo samples until it has a full batch of groups that differ in accuracy, and trains on no more', async () => {
  const { steps } = await trainSmall('lab', {
    set: ['algorithm=dapo', 'rollout.group=2', 'rollout.max_tokens=48', 'rollout.retries=20'],
    steps: 3,
  });
  for (const { metrics, groups, rollouts } of steps) {
    assert.deepEqual(groups.filter(isTrained), groups.filter(isVaried).slice(0, 4));
    assert.deepEqual([metrics.kept_groups, metrics.retries > 0], [4, groups.length > 4]);
    assertClose(metrics.accuracy, mean(rollouts.map(({ correct }) => Number(correct))), 1e-12);
    for (const { reward, correct, tokens } of rollouts)
      assertClose(reward, correct - Math.max(0, (tokens.length - 38.4) / 9.6), 1e-9);
  }
  assert.ok(steps.some(({ metrics }) => metrics.retries > 0));
  assert.ok(steps.some(({ metrics }) => metrics['reward/overlong'] < 0));
});

test('retries end at their cap, and a step that keeps nothing says so once', async () => {
  const { steps, warnings } = await warningsOf([
    'algorithm={type: dapo, retries: 2}',
    'rollout.max_tokens=2',
    'train.steps=2',
    'train.lr=0',
  ]);
  for (const { metrics } of steps)
    assert.deepEqual(
      [metrics.retries, metrics.kept_groups, metrics.tokens, metrics.trained_tokens],
      [2, 0, 3 * 8 * 2, 0],
    );
  assert.equal(warnings.filter((text) => /filters left none of 12 prompts/.test(text)).length, 1);
});

test("dapo's reward comes after the recipe's own, however those are written", async () => {
  const rewards = async (...set) =>
    (await recipeOf('algorithm=dapo', ...set)).rewards.map(({ name, weight, buffer }) => [name, weight, buffer].join());
  assert.deepEqual(await rewards(), ['math,1,', 'overlong,1,']);
  assert.deepEqual(await rewards('rewards=exact', 'algorithm.overlong=0.5'), ['exact,1,', 'overlong,0.5,']);
  assert.deepEqual(await rewards('rewards=[math, {name: overlong, buffer: 9}]'), ['math,1,', 'overlong,1,9']);
  assert.deepEqual(await rewards('algorithm.overlong=0'), ['math,1,']);
  await assert.rejects(rewards('rewards=[]'), /rewards cannot be empty/);
});

test("remax's greedy completion is stored and is the baseline, but is neither trained on nor counted", async () => {
  const [remax, grpo] = [(await tiny(['algorithm=remax'])).steps[0], (await tiny([])).steps[0]];
  for (const name of ['reward', 'accuracy', 'tokens']) assert.equal(remax.metrics[name], grpo.metrics[name]);
  for (const group of remax.groups) {
    const [sampled, greedy] = [group.slice(0, 4), group[4]];
    assert.equal(greedy.advantage, null);
    for (const { reward, advantage } of sampled) assert.equal(advantage, reward - greedy.reward);
  }
  const greedyTexts = ({ groups }) => groups.map((group) => group[4].text);
  const hotter = await tiny(['algorithm=remax', 'rollout.temperature=3'], 1);
  assert.deepEqual(greedyTexts(hotter.steps[0]), greedyTexts(remax));
});

test("ppo's critic learns while its warm-up holds the policy still, and then tells tokens apart", async () => {
  const run = await tiny(['algorithm={type: ppo, critic: {warmup: 5}}'], 6);
  assert.deepEqual(curve(run, 'trained_tokens').map(Boolean), [false, false, false, false, false, true]);
  const losses = run.steps.map(({ metrics }) => metrics.value_loss / metrics.accuracy);
  assert.ok(losses.at(-1) < 0.8 * losses[0], String(losses));
  assert.ok(run.steps[5].rollouts.every(({ advantages }) => new Set(advantages).size > 1));
});

test('with one rollout of each prompt, no one is told that nothing is being learned', async () => {
  const set = ['algorithm=reinforce++', 'rollout.group=1', 'rollout.prompts=12', 'train.steps=5'];
  const run = await warningsOf(set);
  assert.deepEqual([run.warnings, curve(run, 'signal_free')], [[], Array(5).fill(0)]);
});

test('KL in the reward changes advantages, and leaves the stored rewards alone', async () => {
  const run = await tiny(['algorithm={type: reinforce++, kl: 0.1}']);
  assert.deepEqual(curve(run, 'kl').map(Boolean), [false, true]);
  assert.ok(run.steps[1].rollouts.every(({ reward, correct }) => reward === Number(correct)));
  const varies = ({ rollouts }) => rollouts.some(({ advantages }) => new Set(advantages).size > 1);
  assert.deepEqual(run.steps.map(varies), [false, true]);
});

const RESUMED = {
  'ppo with an adaptive KL in the reward': ['algorithm={type: ppo, kl: 0.05, kl_target: 0.1}'],
  'ppo under LoRA': ['algorithm={type: ppo, kl: 0.05, kl_target: 0.1}', 'lora={}'],
  'dapo with an adaptive KL in the loss': ['algorithm={type: dapo, kl: 0.05, kl_target: 0.1, entropy: 0.01}'],
};
for (const [name, own] of Object.entries(RESUMED)) {
  test(`${name} resumes bit for bit`, async () => {
    await assertResumes(recipe, { set: own, steps: 3 });
    const falling = [0, 1, 2].map((step) => 0.05 * (1 - (0.2 * 16) / 10_000) ** step);
    assertClose(curve(await tiny(own, 3), 'kl_weight'), falling, 1e-12);
  });
}

test('settings that cannot work together are refused by name', async () => {
  await assert.rejects(recipeOf('algorithm.kl_target=0.1'), /kl_target needs a `kl` above 0/);
  const ungreedy = dryRun({ recipe, set: ['algorithm=remax', 'rollout.greedy=false'], threads: 1 });
  await assert.rejects(ungreedy, /needs a probe of each prompt\. Set rollout\.greedy: true/);
  await assert.rejects(recipeOf('algorithm={type: gdpo, kl: 0.1, kl_in: reward}'), /Put KL in the loss/);
  await assert.rejects(recipeOf('algorithm=rloo', 'rollout.group=1'), /group must be at least 2/);
  await assert.rejects(recipeOf('algorithm={type: cispo, clip: {}}'), /unknown key "clip"/);
});
