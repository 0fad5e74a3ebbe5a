import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertClose } from '../../support/numbers.js';
import { controller } from './support.js';

test('the shapes of a schedule', async () => {
  const valuesOf = async (spec) => {
    const made = await controller(spec);
    return [1, 2, 3, 4, 5].map((step) => made.value(step, 5));
  };
  assertClose(await valuesOf({ from: 1, to: 16, shape: 'exponential' }), [1, 2, 4, 8, 16], 1e-12);
  assertClose(await valuesOf({ from: 1, to: 0, shape: 'cosine' }), [1, 0.853553, 0.5, 0.146447, 0], 1e-6);
  assert.deepEqual(await valuesOf({ from: 0, to: 4, start: 0.25, end: 0.75 }), [0, 0, 2, 4, 4]);
});
