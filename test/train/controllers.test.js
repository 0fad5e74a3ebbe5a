import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { Ajv } from 'ajv';
import { parse } from 'yaml';
import { loadRecipe, resume, samples, score, train } from '../../dist/index.js';
import { silentReporter } from '../../dist/util/reporter.js';
import { TINY } from '../support/cli.js';
import { root } from '../support/needs.js';
import { assertClose } from '../support/numbers.js';
import { scratch } from '../support/scratch.js';

const STEERED = `extends: ./tiny.yaml
algorithm: {type: grpo, kl: {from: 0, to: 0.5}}
rewards:
  - {type: random, probability: {from: 0, to: 1, start: 0.5, end: 0.5}, weight: {from: 1, to: 0.5}}
  - {type: length, weight: {type: lagrange, metric: length, target: 1, rate: 0.01}}
  - {type: format, weight: {type: bandit, values: [0, 0.25]}}
rollout: {group: {from: 2, to: 5}, temperature: {from: 2, to: 0.5, shape: exponential}}
train: {lr: {type: bandit, values: [1.0e-3, 2.0e-3]}}
`;
const STOPPING = `export default {
  seam: 'filter',
  create: () => ({ keep: (groups, { step }) => (step === 3 && globalThis.stopper?.abort(), groups) }),
};`;
const folder = scratch({ ...TINY, 'steered.yaml': STEERED, 'stopping.mjs': STOPPING });
process.env.RLR_CACHE = join(folder, 'cache');
const common = { store: join(folder, 'runs'), threads: 1, recipe: join(folder, 'steered.yaml') };
const whole = await train(common);
const series = (name, { steps } = whole) => steps.map(({ metrics }) => metrics[name]);

test('schedules reach weights, options of parts, the algorithm and the rollout', async () => {
  assertClose(series('weight/random'), [1, 0.9, 0.8, 0.7, 0.6, 0.5], 1e-12);
  assert.deepEqual(series('reward/random'), [0, 0, 0, 1, 1, 1]);
  assertClose(series('control/losses.kl.weight'), [0, 0.1, 0.2, 0.3, 0.4, 0.5], 1e-12);
  assert.ok(
    series('kl')
      .slice(1)
      .every((kl) => kl > 0),
  );
  assert.deepEqual(series('lr'), series('control/train.lr'));
  assert.deepEqual(series('logprob_gap'), [0, 0, 0, 0, 0, 0]);
  assert.ok(series('entropy')[0] > 2 * series('entropy')[5]);

  const stored = (await samples({ store: common.store, run: whole.run, limit: Infinity })).samples;
  const groupSizes = whole.steps.map(({ step }) => stored.filter((rollout) => rollout.step === step).length / 4);
  assert.deepEqual(groupSizes, [2, 3, 3, 4, 4, 5]);
  for (const { step, reward, rewards } of stored) {
    const terms = Object.entries(rewards).map(([name, { value }]) => value * series(`weight/${name}`)[step - 1]);
    assertClose(
      reward,
      terms.reduce((a, b) => a + b),
      1e-9,
    );
  }
});

test('a multiplier follows the metric of the step before', () => {
  let weight = 0;
  for (const { metrics } of whole.steps) {
    assertClose(metrics['weight/length'], weight, 1e-12);
    weight += 0.01 * (metrics.length - 1);
  }
  assert.ok(weight > 0.05);
});

test("scoring a steered run again gives each step's rewards", async () => {
  const { rows, changed } = await score({ store: common.store, subject: whole.run });
  assert.equal(changed, 0);
  assertClose(
    rows.map(({ total }) => total),
    rows.map(({ original }) => original.total),
    1e-9,
  );
});

test('a steered run resumes to the same weights and metrics', async () => {
  const stop = new AbortController();
  const start = (label) => ({ update: (done) => label === 'rl' && done === 3 && stop.abort(), finish() {} });
  const cut = await train({ ...common, reporter: { ...silentReporter, start }, signal: stop.signal });
  assert.equal(cut.steps.length, 3);
  const resumed = await resume({ ...common, run: cut.run });
  assert.deepEqual(
    resumed.steps.map(({ metrics }) => metrics),
    whole.steps.map(({ metrics }) => metrics),
  );
  assert.equal(resumed.weights_sha256, whole.weights_sha256);
});

const tiny = (set, more) =>
  train({ ...common, recipe: join(folder, 'tiny.yaml'), set: ['train.steps=3', 'eval.bench=[]', ...set], ...more });

test('a part with state and a preflight follows its schedule, and resumes after a stop in mid-step', async () => {
  const set = [
    'algorithm={type: ppo, kl: {from: 0, to: 1}, kl_target: 0.1, lambda: {from: 1, to: 0.5}}',
    'losses=[clipped, {type: imitation, weight: {from: 0.8, to: 0.2}, adapt: {meta_rate: 0}}]',
    `filters=[${JSON.stringify(join(folder, 'stopping.mjs'))}]`,
  ];
  const undisturbed = await tiny(set);
  assertClose(series('imitation/weight', undisturbed), [0.8, 0.5, 0.2], 1e-3);
  globalThis.stopper = new AbortController();
  const cut = await tiny(set, { signal: globalThis.stopper.signal });
  assert.equal(cut.steps.length, 2);
  assert.equal((await resume({ ...common, run: cut.run })).weights_sha256, undisturbed.weights_sha256);
});

test('a condition with no value is reported, and a formula with none behind a shut gate is not', async () => {
  const warnings = [];
  const unpaid = '{type: length, when: row.levl > 1}';
  const gated = '{type: formula, formula: "group_mean(tokens, outcome > 5)", when: outcome > 5}';
  const reporter = { ...silentReporter, warn: (message) => warnings.push(message) };
  await tiny([`rewards=[math, ${unpaid}, ${gated}]`], { reporter });
  assert.equal(warnings.length, 1);
  assert.match(warnings[0], /"length" is missing for 16 of 16 rollouts/);
});

test("a controller's `outcome` leaves out the rollouts that the metrics do", async () => {
  const weight = '{type: lagrange, metric: outcome, target: 0, rate: 1}';
  const run = await tiny([`rewards=[math, {type: length, weight: ${weight}}]`, 'rollout.reference=true']);
  assert.equal(series('references', run)[0], 1);
  assert.ok(series('accuracy', run)[0] < 1);
  assertClose(series('control/rewards.length.weight', run)[1], series('accuracy', run)[0], 1e-12);
});

test('the editor schema allows a controller in the place of a number', () => {
  const check = new Ajv({ strict: false }).compile(JSON.parse(readFileSync(join(root, 'recipe.schema.json'), 'utf8')));
  assert.ok(check(parse(STEERED)), JSON.stringify(check.errors));
  assert.ok(!check(parse(STEERED.replace('shape:', 'shap:'))) && !check({ train: { steps: { from: 1, to: 2 } } }));
});

test('mistakes are named, with their place', async () => {
  const mistakes = [
    ['rewards.math.weight={from: 1, too: 0}', /--set .*unknown key "too".*Did you mean "to"/],
    ['rewards.math.weight={type: lagrang, metric: kl}', /Did you mean "lagrange"/],
    ['rollout.temperature={from: 1, to: 0}', /rollout\.temperature must be at least 0\.01, but is 0/],
    ['rollout.max_tokens={type: lagrange, metric: length, rate: 1, initial: 8, min: 8}', /needs a "max"/],
    ['train.steps={from: 1, to: 5}', /train\.steps cannot change during a run/],
    ['optimizer.bits={from: 8, to: 32}', /optimizer\.bits cannot change during a run/],
    ['rewards.math.extract={from: 1, to: 5}', /rewards\.math\.extract/],
    ['rewards.math.weight={from: 1, to: 0, shape: exponential}', /neither reach 0/],
    ['controllers=[{from: 0, to: 1, sets: [rewards.maths.weight]}]', /rewards has no entry "maths"/],
  ];
  for (const [override, message] of mistakes)
    await assert.rejects(loadRecipe({ recipe: 'lab', set: [override] }), { name: 'UserError', message });
  await assert.rejects(
    train({ ...common, set: ['rewards.length.weight.metric=lenght'] }),
    /unknown metric "lenght"\. Did you mean "length"/,
  );
});
