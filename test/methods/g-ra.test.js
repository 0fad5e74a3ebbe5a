import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertPays, right, size } from '../support/methods/mixing-demos.js';
import { rewardsOf, zip } from '../support/methods/mixing-examples.js';

test('g-ra pays the shaping only where the outcome meets its threshold', async () => {
  const rows = zip([-2, 0, 10], [3, 3, 3]);
  assert.deepEqual(await rewardsOf('g-ra', rows, { set: ['rewards.outcome.threshold=0'] }), [-2, 3, 13]);
  assert.deepEqual(await rewardsOf('g-ra', rows, { set: ['rewards.outcome.threshold=-1e300'] }), [1, 3, 13]);
  assert.deepEqual(await rewardsOf('g-ra', rows), [-2, 0, 13]);
});

test('g-ra pays no wrong answer for its brevity', () =>
  assertPays('g-ra', (own) => right(own) * (1 + 2 * (1 - size(own) / 64))));
