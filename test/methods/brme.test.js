import assert from 'node:assert/strict';
import { test } from 'node:test';
import { alone, assertRetrains, scoresOf } from '../support/methods/reward-models.js';
import { assertClose } from '../support/numbers.js';

test('brme pays the same rollouts by another reward model', () => assertRetrains('brme'));

test('brme pays no less than its worst head, and no more than its surest', async () => {
  const paid = async (...set) => scoresOf(await alone('brme', 1, ...set));
  const [blend, worst, surest] = [
    await paid(),
    await paid('rewards.quality.caution=1'),
    await paid('rewards.quality.caution=0'),
  ];
  assertClose(
    blend,
    worst.map((low, at) => 0.4 * low + 0.6 * surest[at]),
    1e-9,
  );
  assert.ok(worst.every((low, at) => low <= surest[at]) && worst.some((low, at) => low < surest[at]));
});
