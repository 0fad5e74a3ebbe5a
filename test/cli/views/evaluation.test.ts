import assert from 'node:assert/strict';
import { test } from 'node:test';
import { evaluationTable } from '../../../src/cli/views/evaluation.js';

test('rewards that the table has no room for are named below it', () => {
  const rewards = Object.fromEntries(['a', 'b', 'c', 'd', 'correct'].map((name) => [name, { mean: 0.5 }]));
  const result = { bench: 'lab', step: 1, problems: 2, samples: 1, accuracy: 0, reward: 2.5, length: 3, rewards };
  assert.match(evaluationTable([result as never]).at(-1)!, /also includes correct;/);
});
