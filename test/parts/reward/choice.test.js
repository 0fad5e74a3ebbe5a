import { test } from 'node:test';
import { assertPays } from './pays.js';

test('choice pays for the gold letter', async (t) => {
  await assertPays(t, 'choice', {}, { answer: 'B', facts: { choices: ['red', 'green', 'blue'] } }, [
    ['The answer is B.', 1],
    ['The answer is green.', 1],
    ['The answer is C.', 0],
  ]);
  await assertPays(t, 'choice', {}, { answer: 'D', facts: { choices: ['red', 'green'] } }, [
    ['The answer is D.', null],
  ]);
});
