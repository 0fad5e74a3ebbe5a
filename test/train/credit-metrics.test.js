import assert from 'node:assert/strict';
import { test } from 'node:test';
import { firstStep, scoresOf } from '../support/methods/step-demos.js';

test('plain GRPO points at the first error by chance', async () => {
  const { metrics, rollouts } = await firstStep();
  const cases = rollouts.filter((rollout) => new Set(scoresOf(rollout)).size === 2).length;
  assert.ok(cases > 0);
  assert.deepEqual([metrics.first_error_rank, metrics.first_error_cases, metrics.needless_steps], [0.5, cases, 0]);
});
