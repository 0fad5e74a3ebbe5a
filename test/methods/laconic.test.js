import assert from 'node:assert/strict';
import { test } from 'node:test';
import { sum } from '../../dist/util/numbers.js';
import { assertRewards, stepsOf } from '../support/methods/reward-demos.js';
import { RIGHT, sized, under, WRONG } from '../support/methods/reward-examples.js';
import { assertClose } from '../support/numbers.js';

test("laconic: the card's rewards and dual step, at the authors' settings", async () => {
  const theirs = ['rate=-0.002', 'max=0.1', 'lookahead=0', 'initial=0.05'].map((one) => `rewards.budget.weight.${one}`);
  const batch = [sized(RIGHT, 50), sized(RIGHT, 150), sized(WRONG, 200)];
  const set = [...theirs, 'rewards.budget.tokens=100'];
  const { rewards, scored, multiplierAfter } = await under('laconic', batch, { set });
  assertClose(rewards, [1, 0.975, -0.05], 1e-12);
  const slack = sum(scored.map(({ scores }) => scores.budget.value)) / 3;
  assertClose(await multiplierAfter({ 'reward/budget': slack }), 0.050667, 1e-6);
  assert.ok((await multiplierAfter({ 'reward/budget': 0.2 })) < 0.05);
});

test('laconic: the budget is set by the first step, and the second charges for what lies above it', async () => {
  const [first, second] = await stepsOf('laconic', [], 2);
  const [budget, multiplier] = [0.75 * first.metrics.length, second.metrics['weight/budget']];
  assertClose([first.metrics['weight/budget'], multiplier], [0, (0.6 * 26) / 3], 1e-9);
  assertRewards(second, ({ correct, length }) => correct - multiplier * Math.max(0, length / budget - 1));
});
