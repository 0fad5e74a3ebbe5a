import assert from 'node:assert/strict';
import { test } from 'node:test';
import { context } from '../algorithm/batch.js';
import { partsOf } from '../algorithm/harness.js';
import { rolloutOf } from '../parts.js';
import { advantagesBy } from '../shared/steps/support.js';

test("returns can be measured against the group's mean reward", async () => {
  const group = [rolloutOf(1, 2, { tokenRewards: [0.5, 0] }), rolloutOf(0, 2, { tokenRewards: [0, -0.5] })];
  const groups = [group, [rolloutOf(3, 1, { group: 1 })]];
  assert.deepEqual(await advantagesBy('clip-delta', groups), [[1, 0.5], [-1, -1], [0]]);
});

test('a reward on a token that the policy did not write goes to the last that it did', async () => {
  const { estimator } = await partsOf(['advantage={type: returns, gamma: 0.5}']);
  const rollout = { tokens: [0, 0, 0, 0], written: [1, 0, 1, 0], reward: 4, tokenRewards: [0, 1, 0, 0] };
  assert.deepEqual([...estimator.estimate([[rollout]], context)[0]], [1 + 0.5 * 4, 0, 4, 0]);
});
