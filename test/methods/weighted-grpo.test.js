import assert from 'node:assert/strict';
import { test } from 'node:test';
import { rarePairs } from '../../dist/parts/sampler/rare-outcomes.js';
import { range } from '../../dist/util/collections.js';
import { partOf } from '../parts/parts.js';
import { groupOf, rewardsUnder } from '../parts/sampling.js';
import { idOf, run } from '../support/methods/sampling-demos.js';
import { assertClose } from '../support/numbers.js';

test('weighted-grpo: the pair comes from its bands, and the penalty cancels', async () => {
  assert.deepEqual(rarePairs([0, 3 / 32, 7 / 32, 0.5, 29 / 32, 25 / 32, 1], 1, 8, 2), [2, 5]);
  assert.deepEqual(rarePairs([0, 0.4, 1, 0.45, 0.5], 1, 8, 2), [1, 4]);
  assert.deepEqual(rarePairs([0, 0.4, 1], 2, 8, 2), [1]);
  const estimator = await partOf('advantage', { type: 'group', epsilon: 0 });
  for (const sign of [1, -1]) {
    const replies = range(8).map((at) => ({ text: (at === 0) === (sign === 1) ? 'A:18' : 'A:17' }));
    const rewards = await rewardsUnder('weighted-grpo', replies);
    assert.deepEqual(new Set(rewards), new Set([1, -100]));
    // The paper's are in population standard deviations.
    const [rare, common] = estimator.estimate([groupOf(rewards)]).map(([own]) => own * Math.sqrt(8 / 7));
    assertClose([rare, common], [2.6458 * sign, -0.378 * sign], 1e-4);
  }
});

test('weighted-grpo trains on two problems, and counts its probes as generation', async () => {
  const { steps } = await run('weighted-grpo', {
    data: [],
    set: ['sampler={type: rare-outcomes, pool: 6, samples: 8}'],
  });
  assert.equal(new Set(steps.flatMap(({ groups }) => groups.map(idOf))).size, 2);
  assert.deepEqual(
    steps.map(({ metrics }) => metrics.generated_replies),
    [48 + 32, 32],
  );
});
