import assert from 'node:assert/strict';
import { test } from 'node:test';
import { expandGrid, splitValues } from '../../dist/sweep/grid.js';

test('grid values split only at commas outside brackets and quotes', () => {
  assert.deepEqual(splitValues(`[a, b], {x: [1,2], y: "],"},"c,d",it's,Bob's`), [
    '[a, b]',
    '{x: [1,2], y: "],"}',
    '"c,d"',
    "it's",
    "Bob's",
  ]);
});

test('grid labels are short and distinct', () => {
  const labels = (...grid) => expandGrid(grid).map((settings) => settings.map(({ label }) => label).join(' '));
  assert.deepEqual(labels('train.lr=1,2', 'stages.base.train.lr=3'), [
    'train.lr=1 base.train.lr=3',
    'train.lr=2 base.train.lr=3',
  ]);
  assert.deepEqual(labels('rewards.math.weight=1', 'model=owner/big'), ['math.weight=1 model=big']);
  assert.deepEqual(labels('model=a/same,b/same'), ['model=v1', 'model=v2']);
  for (const bad of [['lr'], ['a=1,,2'], ['a=1,1'], ['seed=1,2'], ['a=1', 'a=2']])
    assert.throws(() => expandGrid(bad), { name: 'UserError' });
});
