import assert from 'node:assert/strict';
import { test } from 'node:test';
import { mean } from '../../dist/util/numbers.js';
import { callsOf, firstSteps } from '../support/methods/search-demos.js';
import { assertAllClose, episode, rewardsOf, scored } from '../support/methods/search-examples.js';

test('router-r1 pays for cheapness only on a well-formed answer that scores', async () => {
  const costing = (cost, answer, rest) => episode([{ info: { cost }, ...rest }], answer);
  // With these in the window, its 5th and 95th percentiles are the roots 2 and 10.
  const earlier = [4, 4, 4, 100, 100, 100].map((cost) => costing(cost));
  const result = await scored('router-r1', [
    ...earlier,
    costing(16),
    costing(16, 'Rome'),
    costing(16, 'Paris', { failed: true }),
  ]);
  assertAllClose(
    result.rollouts.map(({ scores }) => scores.cheapness.value),
    [0.5, 0.5, 0.5, 0, 0, 0, 0.75, 0.75, 0.75],
  );
  assertAllClose(rewardsOf(result).slice(-3), [0.85, 0, -1]);
});

test('router-r1 pays a right answer more if it came from the cheap model', async () => {
  const [plain, changed] = await firstSteps('router-r1');
  const rewardsBy = ({ rollouts }, model) =>
    rollouts
      .filter(
        (one) =>
          one.correct &&
          callsOf(one)
            .map(({ info }) => info?.model)
            .join() === model,
      )
      .map(({ reward }) => reward);
  assert.deepEqual(
    ['s', 'l'].map((model) => mean(rewardsBy(plain, model))),
    [1, 1],
  );
  assert.ok(mean(rewardsBy(changed, 's')) > mean(rewardsBy(changed, 'l')) + 0.2);
  assert.ok(
    changed.rollouts.every(({ correct, reward, scores }) =>
      scores.well_formed.value ? correct || reward === 0 : reward === -1,
    ),
  );
});
