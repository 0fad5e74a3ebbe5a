import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertClose } from '../../support/numbers.js';
import { contextOf } from '../parts.js';
import { effective, modified } from './support.js';

test('by-sign: negatives wait until step 21 of 100, or positives are dropped', async () => {
  const at = async (step, until) =>
    effective(
      await modified([1, 0, 0, 0], [{ type: 'by-sign', negative: 0, scales: 'loss', until }], {
        context: contextOf({ step }),
      }),
    );
  assertClose(await at(20, 0.2), [1.5, 0, 0, 0], 1e-5);
  for (const all of [await at(21, 0.2), await at(1, 0)]) assertClose(all, [1.5, -0.5, -0.5, -0.5], 1e-5);
  const level = await modified([1, 1], [{ type: 'by-sign', negative: 0, scales: 'loss' }]);
  assert.deepEqual(
    level.map(({ weight }) => weight),
    [1, 1],
  );
  assertClose(
    effective(await modified([1, 1, 0, 0], [{ type: 'by-sign', positive: 0 }])),
    [0, 0, -0.866, -0.866],
    1e-4,
  );
});
