import assert from 'node:assert/strict';
import { test } from 'node:test';
import { advantagesOf, demo } from '../support/methods/objective-demos.js';

test('verl: after the first step, advantages rise by at most half their size', async () => {
  const { plain, changed } = await demo('verl-effective-rank');
  assert.deepEqual(advantagesOf(changed.steps[0]), advantagesOf(plain.steps[0]));
  const before = advantagesOf(plain.steps[1]);
  const rises = advantagesOf(changed.steps[1]).map((advantage, at) => advantage - before[at]);
  assert.ok(rises.every((rise, at) => rise >= 0 && rise <= Math.abs(before[at]) / 2 + 1e-6));
  assert.ok(rises.some((rise) => rise > 0.1));
  assert.ok(changed.steps[1].metrics['effective-rank/velocity'] > 0);
});
