import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ladderOf } from '../../../../dist/parts/shared/steps/subproblems.js';
import { problem } from '../../../support/methods/branch-examples.js';

test('subproblems come from a column, as a list or as JSON, or else from the results of a reference solution', () => {
  const ladder = (subproblems, completion) =>
    ladderOf({ ...problem, completion, columns: { subproblems } }, 'subproblems', 3);
  assert.deepEqual(ladder('[{"question": "Q", "answer": 1}]').rungs, [{ question: 'Q', answer: '1' }]);
  const solution = 'She has 2 = 1+1 = 2 eggs.\nThat costs 2*600 = $1,200.\n3=3\n4-8.5=-4.5\n5=5\n6=6\nA:6';
  assert.deepEqual(ladder('', solution).rungs, [1200, -4.5]);
  assert.equal(ladder(null, '1+1=2\nA:2'), undefined);
  for (const bad of ['[', 3, ['Q'], [{ question: 'Q' }], [{ question: ' ', answer: 1 }]])
    assert.throws(() => ladder(bad), /"subproblems" of problem one must be a list of \{question, answer\}/);
});
