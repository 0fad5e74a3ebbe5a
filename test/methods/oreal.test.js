import assert from 'node:assert/strict';
import { test } from 'node:test';
import { sum } from '../../dist/util/numbers.js';
import { lengthOf, trainSmall } from '../support/methods/objective-demos.js';
import { assertClose } from '../support/numbers.js';

test('oreal: the policy waits for the reward model, then learns from pairs with weights on their tokens', async () => {
  const { steps } = await trainSmall('lab', { with: ['oreal'], steps: 3, set: ['modifiers.token-credit.warmup=2'] });
  assert.deepEqual(
    steps.map(({ metrics }) => metrics.trained_tokens > 0),
    [false, false, true],
  );
  assertClose([steps[0].metrics['token-credit/loss'], steps[0].metrics['token-credit/weight']], [Math.LN2, 0], 1e-9);
  assert.equal(steps[2].metrics.kl, 0);

  const trained = steps[2].rollouts.filter(({ advantages }) => advantages);
  const weights = steps[2].groups.flatMap((group) => {
    const kept = group.filter(({ advantages }) => advantages);
    const right = group.filter(({ correct }) => correct).length;
    assert.deepEqual(kept.map(({ correct }) => correct).sort(), right % 8 === 0 ? [] : [false, true]);
    return kept.flatMap(({ correct, advantages }) => {
      const leaveOneOut = (2 * (correct ? 8 - right : -right)) / 7;
      const share = lengthOf(trained.filter((other) => other.correct === correct)) / lengthOf(trained);
      return advantages.map((advantage) => advantage / ((leaveOneOut * (correct ? 1 : 0.5)) / share));
    });
  });
  assert.ok(weights.every((weight) => weight >= 0 && weight < 1) && new Set(weights).size > 10);
  assertClose(sum(weights) / weights.length, steps[2].metrics['token-credit/weight'], 1e-6);
});
