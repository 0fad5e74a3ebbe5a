import assert from 'node:assert/strict';
import { test } from 'node:test';
import { allocate, preferenceFor } from '../../dist/parts/shared/generation/budget.js';
import { range } from '../../dist/util/collections.js';
import { sum } from '../../dist/util/numbers.js';
import { Random } from '../../dist/util/random.js';
import { plain, run } from '../support/methods/sampling-demos.js';
import { assertClose } from '../support/numbers.js';

test('coba-rl: a weak model spends on easy prompts and a strong one on hard, as a full search would', () => {
  const budget = { total: 24, least: 2, most: 128, saturation: 1 };
  assertClose([0.7, 0.3].map(preferenceFor), [7.3, 2.073], 1e-3);
  assert.deepEqual(allocate([0.2, 0.5, 0.8], preferenceFor(0.7), budget), [2, 8, 14]);
  assert.deepEqual(allocate([0.2, 0.5, 0.8], preferenceFor(0.3), budget), [19, 3, 2]);
  for (const trial of range(30)) {
    const random = new Random('budget', trial);
    const [rates, alpha] = [range(3).map(() => 0.05 + 0.9 * random.uniform()), 1 + 9 * random.uniform()];
    const worth = (counts) =>
      sum(rates.map((p, at) => (1 - Math.exp(-counts[at] * p * (1 - p))) * p ** (alpha - 1) * (1 - p) ** (10 - alpha)));
    const splits = range(11).flatMap((a) => range(11).map((b) => [a, b, 18 - a - b]));
    const allowed = splits.filter((counts) => counts.every((count) => count >= 2 && count <= 10));
    const best = allowed.reduce((a, b) => (worth(b) > worth(a) ? b : a));
    assert.deepEqual(allocate(rates, alpha, { ...budget, total: 18, most: 10 }), best);
  }
});

test('coba-rl is GRPO on a first visit, and then shares the same total unevenly', async () => {
  const { steps } = await run('coba-rl');
  assert.deepEqual(steps[0].rollouts, (await plain()).steps[0].rollouts);
  const sizes = steps[1].groups.map(({ length }) => length);
  assert.ok(sum(sizes) === 32 && Math.min(...sizes) >= 2 && Math.max(...sizes) > 8, `${sizes}`);
});
