import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertPays } from './pays.js';
import { scoreWith, values } from './support.js';

test('length prefers the shorter completion, with or without tokens and a limit', async (t) => {
  const rows = [2, 8, 9].map((count) => ({ tokens: Array(count).fill(0) }));
  assert.deepEqual(values(await scoreWith(t, 'length', {}, rows, { maxTokens: 8 })), [0.75, 0, 0]);
  assert.deepEqual(values(await scoreWith(t, 'length', { max: 16 }, rows, { maxTokens: 8 })), [0.875, 0.5, 0.4375]);
  await assertPays(t, 'length', {}, {}, [
    ['', 1],
    ['x'.repeat(4000), 0.5],
    ['x'.repeat(12000), 0.25],
  ]);
  await assertPays(t, 'length', { unit: 'words', max: 4 }, {}, [[' one\ntwo three ', 0.25]]);
  await assertPays(t, 'length', { unit: 'characters', max: 4 }, {}, [['a😀', 0.5]]);
});
