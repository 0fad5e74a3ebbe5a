// The methods that mix rewards, on worked examples. `right` and `quality` read columns, so no model is needed.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { loadRecipe } from '../../dist/index.js';
import { createPart } from '../../dist/parts/registry.js';
import { RewardSet } from '../../dist/parts/shared/mixture/reward-set.js';
import { examplesOf } from '../../dist/train/examples.js';
import { Steering } from '../../dist/train/steering.js';
import { PartRack } from '../../dist/train/trainer.js';
import { groupBy, range } from '../../dist/util/collections.js';
import { lossOf } from '../parts/algorithm/harness.js';
import { assertClose } from '../support/numbers.js';
import { scratch } from '../support/scratch.js';
import { contextOf, partOf, rolloutOf } from '../parts/parts.js';

const folder = scratch({
  'column.mjs': `export default { seam: 'reward', create: (_, { name }) => ({
    score: (all) => all.map(({ problem }) => problem.columns[name] ?? null) }) };`,
  'mine.yaml': `{extends: lab, replace: [rewards],
    rewards: [{type: ./column.mjs, name: right}, {type: ./column.mjs, name: quality}]}`,
});

/**
 * Scores rows of [right, quality, {length, text, group, ...columns}] at a step of 101, and takes their advantages.
 * `history` holds the metrics of earlier steps.
 */
async function run(method, rows, { set = [], step = 1, maxTokens = 100, history = [], models } = {}) {
  const { recipe } = await loadRecipe({
    recipe: join(folder, 'mine.yaml'),
    with: [method].flat(),
    set: ['train.steps=101', ...set],
  });
  const rack = new PartRack({ seed: 1, steered: new Set(), warn() {} });
  const steering = await Steering.open(recipe, rack);
  for (const metrics of history) steering.observe(metrics);
  const controls = await steering.advance(step);
  const { stage } = steering;
  const context = contextOf({ step, totalSteps: 101, maxTokens, models });
  const sampled = rows.map(([right, quality, { length = 1, text = 'A:1', group = 0, ...columns } = {}], sample) =>
    rolloutOf(null, length, { text, group, sample, problem: { answer: '1', columns: { right, quality, ...columns } } }),
  );
  const scored = await (await RewardSet.open(stage.rewards, stage.mixer, rack.context)).score(sampled, context);
  const rollouts = sampled.map((rollout, index) => ({ ...rollout, ...scored[index] }));
  const usable = rollouts.filter(({ reward }) => reward !== null);
  const groups = [...groupBy(usable, ({ group }) => group).values()];
  const estimates = (await createPart('advantage', stage.advantage, rack.context)).estimate(groups, context);
  const examples = await examplesOf(groups, estimates, await rack.createAll('modifier', stage.modifiers), context);
  return {
    controls,
    examples,
    losses: await rack.createAll('loss', stage.losses),
    rewards: rollouts.map(({ reward }) => reward),
    advantages: examples.map(({ advantages }) => advantages[0]),
    score: (name) => rollouts[0].scores[name].value,
  };
}
const rewardsOf = async (...call) => (await run(...call)).rewards;
const zip = (...columns) => columns[0].map((_, index) => columns.map((column) => column[index]));
const lengths = (...all) => all.map((length) => ({ length }));

test('g-ra pays the shaping only where the outcome meets its threshold', async () => {
  const rows = zip([-2, 0, 10], [3, 3, 3]);
  assert.deepEqual(await rewardsOf('g-ra', rows, { set: ['rewards.outcome.threshold=0'] }), [-2, 3, 13]);
  assert.deepEqual(await rewardsOf('g-ra', rows, { set: ['rewards.outcome.threshold=-1e300'] }), [1, 3, 13]);
  assert.deepEqual(await rewardsOf('g-ra', rows), [-2, 0, 13]);
});

test('chatshopbuddy pays a tier only where those above it pass', async () => {
  const rows = zip([0, 1, 1], [1, 0.6, 0.8]);
  assertClose(await rewardsOf('chatshopbuddy', rows, { maxTokens: 1e12 }), [0, 1.3, 1.45], 1e-9);
});

test('the stratified filter keeps both ends, and draws the rest evenly from the thirds', async () => {
  const filter = await partOf('filter', { type: 'stratified' });
  // Rewards tie in pairs, so the length decides every second place.
  const group = range(16)
    .map((place) => rolloutOf(-Math.floor(place / 2), 1 + (place % 2), { place }))
    .reverse();
  const seen = new Set();
  for (const step of range(30)) {
    const places = filter.keep([group], { step })[0].map(({ place }) => place);
    const within = (low, high) => places.filter((place) => place >= low && place <= high).length;
    assert.deepEqual([within(0, 0), within(1, 4), within(5, 10), within(11, 14), within(15, 15)], [1, 2, 2, 2, 1]);
    for (const place of places) seen.add(place);
  }
  assert.equal(seen.size, 16);
  const small = [1, 2, 3].map((size) => group.slice(0, size));
  assert.deepEqual(
    filter.keep(small, { step: 1 }).map(({ length }) => length),
    [1, 2, 2],
  );
});

test('heron pays win rates, with margins, whatever the scale of a reward', async () => {
  const [right, size] = [
    [1, 1, 0, 1],
    [100, 50, 10, 55],
  ];
  const [shorter, expected] = ['rewards.quality.weight=-1', [1 / 3, 5 / 6, 0, 5 / 6]];
  const absolute = [shorter, 'mixer.margin_unit=score', 'mixer.margins={outcome: 0.5, quality: 10}'];
  assertClose(await rewardsOf('heron', zip(right, size), { set: absolute }), expected, 1e-12);
  for (const scale of [1, 1e-3]) {
    const scaled = size.map((value) => value * scale);
    assertClose(await rewardsOf('heron', zip(right, scaled), { set: [shorter] }), expected, 1e-12);
  }
  const strict = await rewardsOf('heron', zip(right, size), { set: [shorter, 'mixer.margin=0'] });
  assertClose(strict, [1 / 3, 1, 0, 2 / 3], 1e-12);
});

test('the lexicographic mixer stays within groups, leaves out what is missing, and adds the other rewards', async () => {
  const rows = zip([1, 0, 1, 1], [0.2, 0.9, null, 0.5], [{}, {}, {}, { group: 1 }]);
  assert.deepEqual(await rewardsOf('heron', rows), [1, 0, null, 0.5]);
  assert.deepEqual(await rewardsOf('heron', rows, { set: ['mixer.missing=zero', 'mixer.margin=0'] }), [1, 0, 0.5, 0.5]);
  assert.deepEqual(await rewardsOf('heron', rows, { set: ['mixer.order=[quality]'] }), [1, 1, null, 1.5]);
  await assert.rejects(run('heron', rows, { set: ['mixer.order=[qualty]'] }), /Did you mean "quality"/);
});

test('customized-grpo adds the synergy of the standardised rewards', async () => {
  // Both columns have a mean of 0 and a sample deviation of 1.
  const rows = zip([1, 1, -1, -1, 0], [1, -1, -1, 1, 0]);
  const set = ['rewards.outcome.weight=0.7', 'rewards.quality.weight=0.3'];
  const advantages = async (...more) => (await run('customized-grpo', rows, { set: [...set, ...more] })).advantages;
  assertClose(await advantages(), [1.3046, 0.0954, -1.3046, -0.7046, 0], 1e-4);
  assertClose(await advantages('advantage.synergy=0'), [1, 0.4, -1, -0.4, 0], 1e-6);
  assertClose(await advantages('rewards.quality.weight=-0.3'), [0.0954, 1.3046, -0.7046, -1.3046, 0], 1e-4);
  assertClose(await advantages('modifiers.size-limit.limit=1'), [1, 0.0954, -1, -0.7046, 0], 1e-4);
});

test('awpo blends two advantages behind a gate, and narrows the clip by as much', async () => {
  const { advantages, score, losses, examples } = await run('awpo', zip([1, 1, 0, 0], [0.8, 0.2, 0.6, 0.2]));
  assertClose(score('judge_share'), 0.548, 1e-3);
  const withPopulationDeviation = advantages.map((advantage) => advantage * Math.sqrt(4 / 3));
  assertClose(withPopulationDeviation, [1.831, 1.017, -1.153, -1.695], 1e-3);
  const { value } = await lossOf(losses, [{ ...examples[0], tokens: [0] }], { logProbs: [[0]] }, contextOf());
  assertClose(-value / advantages[0] - 1, 0.189, 1e-3);

  const steady = await run('awpo', zip([1, 0, 0, 0], [0.3, 0.3, 0.3, 0.3]));
  assertClose(steady.advantages, [0.75, -0.25, -0.25, -0.25], 1e-5);
  assert.deepEqual((await run('awpo', zip([0, 0], [0.9, 0.1]))).advantages, [0, 0]);
});

test('trust-grpo discounts a judge that prefers wrong answers, and fades it', async () => {
  const [misled, sound] = [zip([1, 0], [0.4, 0.6]), zip([1, 0], [0.6, 0.4])];
  assertClose((await run('trust-grpo', misled)).score('trust'), 0.8187, 1e-4);
  assertClose(await rewardsOf('trust-grpo', misled), [1.0982, 0.1474], 1e-4);
  assertClose(await rewardsOf('trust-grpo', sound), [1.18, 0.12], 1e-9);
  assertClose(await rewardsOf('trust-grpo', sound, { step: 101 }), [1 + 0.18 * 0.3679, 0.12 * 0.3679], 1e-5);

  const asCode = { set: ['rewards.thinking.constants.judge_wrong=0', 'rewards.trusted.constants.judge_uniform=0'] };
  assertClose(await rewardsOf('trust-grpo', misled, asCode), [1.12, 0], 1e-9);
  assertClose(await rewardsOf('trust-grpo', zip([0, 0], [1, 0.5])), [0.3, 0.15], 1e-9);
  assertClose(await rewardsOf('trust-grpo', zip([1, 1], [1, 0.5]), asCode), [1, 1], 0);
});

test('atom-searcher moves from the process to the outcome, behind a format gate', async () => {
  const rows = zip([0.4, 0.4], [0.8, 0.8], [{}, { text: 'no idea' }]);
  for (const [step, expected] of zip([1, 51, 101], [0.6, 0.5, 0.4]))
    assertClose(await rewardsOf('atom-searcher', rows, { step }), [expected, -1], 1e-9);
});

test('constrained-rlhf moves its multipliers, and shares the advantage between them and the KL', async () => {
  // The first rollout's KL reward, -0.2 times a divergence of -1, lies 0.1 above the mean.
  const giving = (...logProbs) => ({ score: async () => logProbs.map((own) => ({ logProbs: Float32Array.of(own) })) });
  const models = { policy: giving(-2, -1), reference: giving(-1, -1) };
  const rows = zip([2, 0], [1, 0]);
  const { controls } = await run('constrained-rlhf', rows, {
    models,
    set: ['controllers.outcome.target=0.44'],
    history: [{ outcome: 0.3, 'reward/quality': 0.9 }],
  });
  assertClose(Math.atanh(controls['control/rewards.outcome.weight']), 0.014, 1e-9);
  assertClose(Math.atanh(controls['control/rewards.quality.weight']), -0.02, 1e-9);
  const set = [`controllers.outcome.initial=${Math.atanh(0.5)}`, `controllers.quality.initial=${Math.atanh(-0.2)}`];
  assertClose((await run('constrained-rlhf', rows, { models, set })).advantages, [0.57, -0.57], 1e-6);
});

test('rlrr pays by rank, and barely punishes a right answer', async () => {
  const [right, quality] = [
    [1, 1, 0, 0],
    [2, 1, 9, 3],
  ];
  for (const scores of [quality, quality.map(Math.exp)])
    assertClose(await rewardsOf('rlrr', zip(right, scores)), [1.0995, 1.0762, 0.0322, 0], 1e-4);
  assertClose((await run('rlrr', zip([1, 1, 1], [3, 2, 1]))).advantages, [0.0489, -0.001, -0.001], 1e-4);
  assertClose((await run('rlrr', zip([0, 0, 0], [3, 2, 1]))).advantages, [0.001, -0.0013, -0.0475], 1e-4);

  // Length outranks the judge, but only among right answers. Equals share a rank.
  const sized = await rewardsOf('rlrr', zip(right, [2, 1, 5, 5], lengths(25, 24, 90, 1)));
  assertClose(sized, [1 + 0.1 * Math.tanh(0.5), 1 + 0.1 * Math.tanh(2), 0, 0], 1e-9);
  const pure = ['mixer={type: lexicographic, order: [quality], pays: rank}', 'modifiers.by-outcome.contrary=null'];
  assert.deepEqual(await rewardsOf('rlrr', zip([0, 0, 0, 0], [7, 2, 2, 1]), { set: pure }), [1, 0.5, 0.5, 0]);
});

test("longtracerl pays right answers for their share of the group's best rubric score", async () => {
  const entities = ['New York', 'Émile', '東京', 'R2-D2'];
  const texts = ['new  york; ÉMILE', '<think>New York</think>在東京', 'r2 d2, New York'];
  const rows = (all) => all.map((text, index) => [Number(index < 2), 0, { text, entities }]);
  assertClose(await rewardsOf('longtracerl', rows(texts)), [1, 0.85, 0], 1e-9);
  assertClose(await rewardsOf('longtracerl', rows(['Émile', 'no', texts[2]])), [0.85, 0.7, 0], 1e-9);
  assertClose(await rewardsOf('longtracerl', rows(['no', 'no', 'no'])), [0.7, 0.7, 0], 1e-9);
});

test("mentions finds a solution's own numbers, whole", async () => {
  const reward = await partOf('reward', { type: 'mentions', terms: 'solution-numbers' });
  const problem = { prompt: [{ role: 'user', content: '600 twice, over 25?' }], completion: '600 * 2 = 1,200. 48.' };
  const replies = ['2, 1200 and 48', '600, 25, 148 or 48.5', '48.'].map((text) => ({ text, problem }));
  assert.deepEqual(
    (await reward.score(replies, {})).map(({ value }) => value),
    [1, 0, 1 / 3],
  );
});

test('rlsp pays for length with diminishing returns, and never more than for being right', async () => {
  const rows = zip([1, 1, 0, 1], [0, 0, 0, 0], lengths(500, 2000, 2000, 1));
  assertClose(await rewardsOf('rlsp', rows, { maxTokens: 4000 }), [0.4, 0.7, -0.1, 0.4], 1e-9);
});

test('the methods combine', async () => {
  const rewards = await rewardsOf(['g-ra', 'trust-grpo', 'rlsp'], zip([1, 0], [0.6, 0.4], lengths(50, 50)));
  assertClose(rewards, [0.8 + 0.18 - 0.1, 0], 1e-9);
});
