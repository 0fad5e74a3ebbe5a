import assert from 'node:assert/strict';
import { test } from 'node:test';
import { partOf } from '../parts.js';

test("mentions finds a solution's own numbers, whole", async () => {
  const reward = await partOf('reward', { type: 'mentions', terms: 'solution-numbers' });
  const problem = { prompt: [{ role: 'user', content: '600 twice, over 25?' }], completion: '600 * 2 = 1,200. 48.' };
  const replies = ['2, 1200 and 48', '600, 25, 148 or 48.5', '48.'].map((text) => ({ text, problem }));
  assert.deepEqual(
    (await reward.score(replies, {})).map(({ value }) => value),
    [1, 0, 1 / 3],
  );
});
