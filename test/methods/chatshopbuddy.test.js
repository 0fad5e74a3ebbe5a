import assert from 'node:assert/strict';
import { test } from 'node:test';
import { sum } from '../../dist/util/numbers.js';
import { assertPays, quality, right, size, stepsOf } from '../support/methods/mixing-demos.js';
import { rewardsOf, zip } from '../support/methods/mixing-examples.js';
import { assertClose } from '../support/numbers.js';

test('chatshopbuddy pays a tier only where those above it pass', async () => {
  const rows = zip([0, 1, 1], [1, 0.6, 0.8]);
  assertClose(await rewardsOf('chatshopbuddy', rows, { maxTokens: 1e12 }), [0, 1.3, 1.45], 1e-9);
});

test('chatshopbuddy gates its tiers, and trains on half of each group with both its ends', async () => {
  const thrift = (own) => (quality(own) >= 0.7 ? 1 - size(own) / 64 : 0);
  await assertPays('chatshopbuddy', (own) => right(own) * (1 + 0.5 * quality(own) + 0.05 * thrift(own)));
  const ends = (group) => [Math.min, Math.max].map((end) => end(...group.map(({ reward }) => reward)));
  for (const group of (await stepsOf('chatshopbuddy'))[0].groups) {
    const kept = group.filter(({ advantage }) => advantage !== null);
    assert.deepEqual([kept.length, ends(kept)], [4, ends(group)]);
    assertClose(sum(kept.map(({ advantage }) => advantage)), 0, 1e-4);
  }
});
