import { test } from 'node:test';
import { assertPays } from './pays.js';

test('repetition counts words where there are no tokens', async (t) => {
  await assertPays(t, 'repetition', { ngram: 2 }, {}, [
    ['go on Go on go', -0.5],
    ['go', 0],
  ]);
});
