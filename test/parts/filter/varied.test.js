import assert from 'node:assert/strict';
import { test } from 'node:test';
import { partOf, rolloutOf } from '../parts.js';

test("RLPR's filter drops groups whose spread is under half its moving average", async () => {
  const filter = await partOf('filter', { type: 'varied', by: 'reward', spread: { decay: 0.5, warmup: 1 } });
  const kept = (step, ...gaps) =>
    filter.keep(
      gaps.map((gap) => [rolloutOf(0, 1), rolloutOf(gap, 1)]),
      { step },
    ).length;
  // The average gap is 5, then (5 + 3) / 2.
  assert.deepEqual([kept(1, 1, 9), kept(2, 1.9, 2.1, 5)], [2, 2]);
});
