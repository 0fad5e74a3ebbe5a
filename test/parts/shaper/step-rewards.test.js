import assert from 'node:assert/strict';
import { test } from 'node:test';
import { contextOf, partOf } from '../parts.js';
import { episodeOf } from '../shared/episode/episodes.js';

test("a recipe's own names hide a turn's, and a turn's reward belongs to the step that ends it", async () => {
  const episode = episodeOf(
    1,
    [
      { text: 'a\nb', reward: 2 },
      { text: 'c', reward: 3 },
    ],
    { scores: { entropy: { value: 10 } } },
  );
  const spec = {
    type: 'step-rewards',
    split: 'lines',
    constants: { action: 100 },
    formula: 'turn_reward + entropy + action',
  };
  const [paid] = await (await partOf('shaper', spec)).shape([[episode]], contextOf());
  assert.deepEqual([...paid], [0, 0, 112, 0, 113]);
});
