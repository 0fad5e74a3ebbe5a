import assert from 'node:assert/strict';
import { test } from 'node:test';
import { run } from '../support/methods/sampling-demos.js';

test('h1 lengthens its problems', async () => {
  const { steps } = await run('h1', { data: ['dataset.limit=96'], steps: 4, set: ['rollout.group=2'] });
  const lengths = steps.map(({ rollouts }) => [...new Set(rollouts.map(({ problem }) => problem.columns.steps))]);
  assert.deepEqual(lengths, [[2], [3], [4], [5]]);
});
