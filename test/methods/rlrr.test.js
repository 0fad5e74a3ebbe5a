import assert from 'node:assert/strict';
import { test } from 'node:test';
import { mean } from '../../dist/util/numbers.js';
import { assertGives, quality, right, size } from '../support/methods/mixing-demos.js';
import { lengths, rewardsOf, run, zip } from '../support/methods/mixing-examples.js';
import { assertClose } from '../support/numbers.js';

test('rlrr pays by rank, and barely punishes a right answer', async () => {
  const [right, quality] = [
    [1, 1, 0, 0],
    [2, 1, 9, 3],
  ];
  for (const scores of [quality, quality.map(Math.exp)])
    assertClose(await rewardsOf('rlrr', zip(right, scores)), [1.0995, 1.0762, 0.0322, 0], 1e-4);
  assertClose((await run('rlrr', zip([1, 1, 1], [3, 2, 1]))).advantages, [0.0489, -0.001, -0.001], 1e-4);
  assertClose((await run('rlrr', zip([0, 0, 0], [3, 2, 1]))).advantages, [0.001, -0.0013, -0.0475], 1e-4);

  // Length outranks the judge, but only among right answers. Equals share a rank.
  const sized = await rewardsOf('rlrr', zip(right, [2, 1, 5, 5], lengths(25, 24, 90, 1)));
  assertClose(sized, [1 + 0.1 * Math.tanh(0.5), 1 + 0.1 * Math.tanh(2), 0, 0], 1e-9);
  const pure = ['mixer={type: lexicographic, order: [quality], pays: rank}', 'modifiers.by-outcome.contrary=null'];
  assert.deepEqual(await rewardsOf('rlrr', zip([0, 0, 0, 0], [7, 2, 2, 1]), { set: pure }), [1, 0.5, 0.5, 0]);
});

test('rlrr ranks by answer, length and working, and hardly goes against the answer', () =>
  assertGives('rlrr', 'advantage', (group) => {
    const key = (own) => right(own) * (100 - 10 * Math.floor(size(own) / 16)) + quality(own);
    const places = [...new Set(group.map(key))].sort((a, b) => b - a);
    const paid = group.map((own) => right(own) + 0.1 * Math.tanh(places.length / (places.indexOf(key(own)) + 1) - 1));
    const centred = paid.map((value) => value - mean(paid));
    return centred.map((value, at) => (right(group[at]) ? Math.max(value, -0.001) : Math.min(value, 0.001)));
  }));
