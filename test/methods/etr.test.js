import assert from 'node:assert/strict';
import { test } from 'node:test';
import { contextOf, lossOf, partsOf, rolloutsOf, withAdvantages } from '../parts/algorithm/harness.js';
import { assertClose } from '../support/numbers.js';
import { demo } from './demo.js';

/** The loss of a group's first rollout alone, of one token with this advantage and ratio. */
async function firstOf({ losses }, advantage, ratio, results = [{ outcome: 1 }, { outcome: 0 }]) {
  const rollouts = rolloutsOf(
    results.map(() => [-3]),
    results.length,
    (index) => results[index],
  );
  const examples = withAdvantages(
    rollouts,
    rollouts.map((_, index) => [index === 0 ? advantage : 0]),
  );
  const logProbs = rollouts.map(() => [-3 + Math.log(ratio)]);
  const { value, gradients } = await lossOf(losses, examples, { logProbs }, contextOf());
  return { value: value * results.length, gradient: gradients.logProbs[0][0] * results.length };
}
const boundOf = async (parts, advantage, results) =>
  Math.abs(-(await firstOf(parts, advantage, advantage > 0 ? 9 : 0.01, results)).value / advantage - 1);

test('the range follows the advantage and the pass rate', async () => {
  const etr = await partsOf([], ['etr']);
  assertClose([await boundOf(etr, 1), await boundOf(etr, -1)], [0.3762, 0.2238], 1e-4);
  const graded = [0.9, 0.2, 0.4, 0].map((outcome) => ({ outcome, reward: 1, correct: true }));
  assertClose(await boundOf(etr, 1, graded), 0.2 + 0.1 * Math.tanh(1) + 0.1 * 0.75, 1e-6);
  assertClose(await boundOf(await partsOf(['losses.policy.widen.signed=false'], ['etr']), -1), 0.3762, 1e-4);
  assertClose(await boundOf(await partsOf(['losses.policy.widen.advantage=5'], ['etr']), -1), 0.01, 1e-6);
});

test('a ratio of 1.3 keeps its gradient, where GRPO clips it', async () => {
  assertClose((await firstOf(await partsOf([], ['etr']), 1, 1.3)).gradient, -1.3, 1e-6);
  assert.equal((await firstOf(await partsOf([]), 1, 1.3)).gradient, 0);
});

test('on the demo it clips fewer tokens than GRPO, and with no widening is GRPO exactly', async () => {
  const set = ['updates.minibatches=4', 'updates.epochs=4'];
  const { plain, changed } = await demo('etr', { steps: 1, set });
  const clipped = ({ steps }) => steps[0].metrics.clipped;
  assert.ok(clipped(changed) < clipped(plain), `${clipped(changed)} against ${clipped(plain)}`);
  assert.notEqual(changed.weights, plain.weights);
  assert.equal((await demo('etr', { steps: 1, set, tune: ['losses.policy.widen={}'] })).changed.weights, plain.weights);
});
