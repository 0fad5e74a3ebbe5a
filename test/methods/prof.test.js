import assert from 'node:assert/strict';
import { test } from 'node:test';
import { partsOf, stageOf, stepped } from '../parts/shared/steps/support.js';
import { firstStep } from '../support/methods/step-demos.js';

test('prof: the survivors are balanced, and the least consistent go', async () => {
  const [filter] = await partsOf('filter', (await stageOf('prof')).filters);
  const groupOf = (right, shift = 0) =>
    [3, 1, 4, 8, 5, 7, 2, 6].map((score, sample) =>
      stepped(Number(sample < right), [score + shift, shift], { sample }),
    );
  const kept = (group) => filter.keep([group])[0].map(({ sample }) => sample);
  assert.deepEqual(kept(groupOf(6)), [3, 5, 6, 7]);
  assert.deepEqual(kept(groupOf(5)), [3, 4, 6, 7]);
  assert.deepEqual(kept(groupOf(1)), [0, 1, 2, 6]);
  assert.deepEqual(kept(groupOf(5, -20)), kept(groupOf(5)));
  assert.deepEqual(kept(groupOf(6).with(3, stepped(1, [8], { sample: 3 }))), [4, 5, 6, 7]);
  // Of seven it drops three: (4 - 3 + 3) / 2 = 2 of them right.
  assert.deepEqual(kept(groupOf(4).slice(0, 7)), [2, 3, 4, 6]);
});

test('prof trains on half of each group, and keeps the rarer outcome', async () => {
  for (const group of (await firstStep('prof')).groups) {
    const kept = group.filter(({ advantage }) => advantage !== null);
    const right = group.filter(({ correct }) => correct).length;
    assert.deepEqual(
      [kept.length, kept.filter(({ correct }) => correct).length],
      [4, Math.max(Math.min(right, 2), right - 4)],
    );
  }
});
