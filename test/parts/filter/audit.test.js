import assert from 'node:assert/strict';
import { test } from 'node:test';
import { make } from '../../support/methods/weak-rewards.js';

test('precision and violation recall are those of the worked example', async () => {
  const logged = {};
  const group = [1, 1, 1, 1, 1, 0].map((value, at) => ({ correct: at < 2, scores: { judge: { value } } }));
  const audit = await make('filter', { type: 'audit', threshold: 0.5 });
  assert.deepEqual(audit.keep([group], { step: 1, log: (name, value) => (logged[name] = value) }), [group]);
  assert.deepEqual(logged, { 'precision/judge': 0.4, 'violation_recall/judge': 0.25 });
});
