import assert from 'node:assert/strict';
import { test } from 'node:test';
import { gradeF1 } from '../../../dist/grade/text.js';
import { assertPays } from './pays.js';

test('f1 counts each shared word once', async (t) => {
  await assertPays(t, 'f1', {}, { answer: 'the Eiffel Tower' }, [
    ['Eiffel tower!', 1],
    ['The answer is a tower', 2 / 3],
    ['tower tower tower', 2 / 5],
    ['Louvre', 0],
    ['', 0],
  ]);
  await assertPays(t, 'f1', {}, { answer: 'A' }, [
    ['A', 1],
    ['the', 0],
  ]);
  assert.equal(gradeF1('Paris London', 'Paris', 'strict').correct, false);
  assert.equal(gradeF1('Gustave Eiffel', 'Alexandre Gustave Eiffel', 'strict').correct, true);
});
