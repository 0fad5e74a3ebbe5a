import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertPays } from './pays.js';

test('math pays a declared answer, and an undeclared one only when lenient', async (t) => {
  const [paid] = await assertPays(t, 'math', {}, { answer: '12' }, [
    ['So \\boxed{12}', 1],
    ['So \\boxed{13}', 0],
    ['We get 5 and then 12', 0],
    ['<think>Perhaps \\boxed{12}', 0],
  ]);
  assert.equal(paid.extracted, '12');
  await assertPays(t, 'math', {}, { answer: '\\boxed{}' }, [['\\boxed{}', null]]);
  await assertPays(t, 'math', { extract: 'lenient' }, { answer: '12' }, [['We get 5 and then 12', 1]]);
});
