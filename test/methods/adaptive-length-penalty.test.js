import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertRewards, stepsOf } from '../support/methods/reward-demos.js';
import { RIGHT, sized, under, WRONG } from '../support/methods/reward-examples.js';
import { assertClose } from '../support/numbers.js';

test("adaptive-length-penalty: the card's rewards and dual steps", async () => {
  const batch = [sized(RIGHT, 300), sized(WRONG, 100)];
  const target = 'rewards.token-cost.weight.target=0.62';
  const usual = await under('adaptive-length-penalty', batch, { set: [target] });
  assertClose(usual.rewards, [0.7, -0.1], 1e-12);
  assertClose(await usual.multiplierAfter({ outcome: 0.72 }), 0.0011, 1e-12);
  const low = await under('adaptive-length-penalty', batch, {
    set: [target, 'rewards.token-cost.weight.initial=1e-4'],
  });
  assert.equal(await low.multiplierAfter({ outcome: 0.12 }), 0);
});

test('adaptive-length-penalty: every token is charged, at a price that follows accuracy', async () => {
  const [first, second] = await stepsOf('adaptive-length-penalty', ['rewards.token-cost.weight.target=0.1'], 2);
  const price = 0.001 + 0.001 * (first.metrics.accuracy - 0.1);
  assertRewards(second, ({ correct, length }) => correct - price * length);
});
