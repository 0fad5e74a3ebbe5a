import assert from 'node:assert/strict';
import { test } from 'node:test';
import { remember } from '../../../dist/parts/shared/history.js';
import { make } from '../../support/methods/weak-rewards.js';

test('only prompts that were solved once, with at most one soft constraint, stay in use', async () => {
  const spec = { type: 'learnable', visits: 3, success_threshold: 1, at_most: { soft: 1 } };
  const sampler = await make('sampler', spec);
  const problems = [[], ['a'], '["a", "b"]'].map((soft) => ({ columns: { soft } }));
  const observe = (outcomes) =>
    sampler.observe(
      [{ index: 0 }, { index: 1 }],
      outcomes.map((outcome) => [{ outcome }]),
      { log() {} },
    );
  observe([0, 0]);
  observe([0, 1]);
  assert.deepEqual(new Set(sampler.pick(6, problems)), new Set([0, 1]));
  observe([0, 0]);
  assert.deepEqual(sampler.pick(4, problems), [1, 1, 1, 1]);
  // Once all have retired, all are asked again.
  sampler.state = { drawn: 0, history: {} };
  for (const index of [0, 1]) remember(sampler.state.history, index, { failures: 3, chances: 0 });
  assert.deepEqual(new Set(sampler.pick(16, problems)), new Set([0, 1]));
});
