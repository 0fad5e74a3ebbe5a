import assert from 'node:assert/strict';
import { test } from 'node:test';
import { RewardSet } from '../../../../dist/parts/shared/mixture/reward-set.js';
import { contextOf } from '../../parts.js';
import { groupOf } from '../../sampling.js';

test('a rollout whose outcome was asked for early is scored once, and normalised with its whole group', async () => {
  const specs = [
    { type: 'exact', name: 'main', weight: 1, normalize: 'center' },
    { type: 'random', name: 'side', weight: 0 },
  ];
  const rewards = await RewardSet.open(specs, { type: 'sum', missing: 'skip' }, { seed: 1, warn() {} });
  const calls = [];
  for (const name of ['main', 'side'])
    rewards.parts[`reward.${name}`].score = (all) => (
      calls.push(`${name} ${all.length}`),
      all.map(({ outcome }) => outcome)
    );
  const [group, context] = [groupOf([1, 1, 1, 0]), contextOf()];
  assert.deepEqual(await rewards.outcomes(group.slice(0, 3), context), [1, 1, 1]);
  assert.deepEqual(
    (await rewards.score(group, context)).map(({ reward }) => reward),
    [0.25, 0.25, 0.25, -0.75],
  );
  assert.deepEqual(calls, ['main 3', 'main 1', 'side 4']);
});
