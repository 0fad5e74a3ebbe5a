import assert from 'node:assert/strict';
import { test } from 'node:test';
import { demo } from './demo.js';

test('agent-rlvr retries only failures, and pairs them with successes under the plain prompt', async () => {
  const { plain, changed } = await demo('agent-rlvr', { steps: 1, set: ['rollout.prompts=64', 'rollout.group=2'] });
  const [{ groups, metrics }] = changed.steps;
  const seen = new Set();
  let pairs = 0;
  for (const group of groups) {
    const [first, retries] = [group.slice(0, 2), group.slice(2)];
    assert.equal(retries.length, first.filter(({ correct }) => !correct).length);
    assert.ok(group.every(({ problem }) => /^\d{6}\?$/.test(problem.prompt)));
    const right = group.filter(({ correct }) => correct).length;
    pairs += Math.min(2, right, group.length - right) ** 2;
    seen.add(retries.length === 0 ? 'unguided' : retries.length === 2 && right > 0 ? 'rescued' : 'other');
  }
  assert.ok(seen.has('unguided') && seen.has('rescued'));
  assert.equal(metrics.pairs, pairs);
  assert.equal(metrics.accuracy, plain.steps[0].metrics.accuracy);
  assert.ok(metrics['guided/solved'] / metrics['guided/retries'] > metrics.accuracy, 'the hint helps');
});
