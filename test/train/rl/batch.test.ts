import assert from 'node:assert/strict';
import { test } from 'node:test';
import { restoreRollout, saveRollout } from '../../../src/parts/shared/batch/replay.js';
import { roleOf } from '../../../src/parts/shared/generation/slots.js';
import { Batch } from '../../../src/train/rl/batch.js';
import { estimate, modify, shape } from '../../../src/train/rl/credit.js';
import { lessonOf, minibatchesOf } from '../../../src/train/rl/learn.js';

/** Step 7, with a group for each list of rewards. */
function batchOf(...groups) {
  const rollouts = groups.flatMap((rewards, group) =>
    rewards.map((reward, sample) => {
      const own = { id: `7/${group}/${sample}`, group, sample, reward, earned: reward, weight: 1 };
      return { ...own, ...roleOf('try'), tokens: [1, 2], sampledAt: 7 };
    }),
  );
  return new Batch(
    7,
    groups.map((_, group) => ({ group })),
    rollouts,
  );
}
const idsOf = (groups) => groups.map((group) => group.map(({ id }) => id));
const byReward = { estimate: (groups) => groups.flat().map(({ reward }) => [reward, reward]) };

test('a dropped rollout stays in the batch and is still measured, and so does one with no reward', () => {
  const batch = batchOf([1, null], [0, 0]);
  assert.deepEqual(idsOf(batch.groups), [['7/0/0'], ['7/1/0', '7/1/1']]);
  batch.keep([[], batch.groups[1].slice(1)]);
  assert.deepEqual(idsOf(batch.groups), [['7/1/1']]);
  assert.deepEqual(
    batch.rollouts.map(({ trained, measured }) => [trained, measured]),
    [false, false, false, true].map((trained) => [trained, true]),
  );
});

test('a replay joins its group under a new number, or else forms a group after the last', () => {
  const batch = batchOf([1, 0], [0, 0]);
  const saved = JSON.parse(JSON.stringify(saveRollout(batch.rollouts[0])));
  batch.keep([[restoreRollout(saved), batch.rollouts[3]], [restoreRollout(saved)], [restoreRollout(saved)]]);
  assert.deepEqual(idsOf(batch.groups), [['7/1/2', '7/1/1'], ['7/2/0'], ['7/3/0']]);
  for (const { origin, trained, measured } of batch.rollouts.slice(4))
    assert.deepEqual([origin, trained, measured], ['replay', true, false]);
  assert.equal(batch.nextGroup, 4);
});

test('a rollout that 0.2.0 saved in a checkpoint replays with its reward and its first origin', () => {
  const rollout = { tokens: [1, 2], reward: 1, tokenRewards: [0.5, 0], extra: true };
  const { earned, firstOrigin, weight, advantages } = restoreRollout({ rollout, advantages: [2], advantage: 2 });
  assert.deepEqual([earned, firstOrigin, weight, [...advantages]], [1.5, 'reference', 1, [2, 2]]);
});

test('shapers add up on the rollout, and leave what it earned', async () => {
  const batch = batchOf([1]);
  for (const added of [0.25, 0.5]) await shape(batch, { shape: () => [[0, added]] }, {});
  assert.deepEqual([batch.rollouts[0].tokenRewards, batch.rollouts[0].earned], [[0, 0.75], 1]);
});

test('advantages and weights stay with their rollouts when others are dropped', async () => {
  const batch = batchOf([1, 2, 3]);
  await estimate(batch, byReward, {});
  const modifier = {
    keep: ([[first, , third]]) => [[third, first]],
    modify: (advantages) => advantages.map((own) => own.map((advantage) => 10 * advantage)),
    weigh: (advantages) => advantages.map(([advantage]) => advantage / 20),
  };
  await modify(batch, modifier, {});
  assert.deepEqual(
    batch.rollouts.map(({ trained, advantages, weight }) => [trained, advantages[0], weight]),
    [
      [true, 10, 0.5],
      [false, 2, 1],
      [true, 30, 1.5],
    ],
  );
});

test('clearing `trained` in any hook drops the rollout', async () => {
  const batch = batchOf([1, 2, 3]);
  batch.keep([batch.groups[0].map((one) => Object.assign(one, { trained: one.sample > 0 }))]);
  await estimate(batch, byReward, {});
  await modify(batch, { modify: (advantages, [[first]]) => ((first.trained = false), advantages) }, {});
  assert.deepEqual(idsOf(batch.groups), [['7/0/2']]);
});

test('minibatches hold whole groups, replays that are apart come last, and a lesson has no replayed group', async () => {
  const batch = batchOf([1, 0], [0, 1]);
  await estimate(batch, byReward, {});
  batch.keep([[{ ...restoreRollout(saveRollout(batch.rollouts[0])), apart: true }], ...batch.groups]);
  const minibatches = minibatchesOf(batch, { updates: { epochs: 1, minibatches: 2 }, seed: 1 }, 7);
  const groups = minibatches.map((examples) => examples.map(({ group }) => group).join());
  assert.deepEqual([...groups.slice(0, 2).sort(), groups[2]], ['0,0', '1,1', '2']);
  assert.deepEqual(lessonOf(batch, minibatches, {}).minibatches, minibatches.slice(0, 2));
});
