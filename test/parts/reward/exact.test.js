import { test } from 'node:test';
import { assertPays } from './pays.js';

test('exact forgives presentation and nothing else', async (t) => {
  await assertPays(t, 'exact', {}, { answer: 'New York' }, [
    [' new  york\n', 1],
    ['**New York**.', 1],
    ['It is a big city.\nThe answer is New York.', 1],
    ['<think>Boston?</think><answer>New York</answer>', 1],
    ['\\boxed{\\text{New York}}', 1],
    ['New York or Boston', 0],
    ['Let me see.\nNew York', 0],
    ['<think>New York', 0],
    ['', 0],
  ]);
  await assertPays(t, 'exact', { extract: 'lenient' }, { answer: 'New York' }, [['Let me see.\nNew York', 1]]);
  await assertPays(t, 'exact', {}, { answer: 'St. Louis' }, [
    ['The answer is St. Louis.', 1],
    ['The answer is St. Paul.', 0],
  ]);
  await assertPays(t, 'exact', { ignore_case: false }, { answer: 'Co' }, [
    ['Co', 1],
    ['CO', 0],
  ]);
  await assertPays(t, 'exact', {}, { answer: '-3.5' }, [
    ['-3.5', 1],
    ['3.5', 0],
    ['-35', 0],
  ]);
  await assertPays(t, 'exact', {}, { answer: 'a\nb' }, [
    ['a\nb\n', 1],
    ['b', 0],
  ]);
});
