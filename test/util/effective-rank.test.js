import assert from 'node:assert/strict';
import { test } from 'node:test';
import { prefixRanks } from '../../dist/util/effective-rank.js';
import { compose, orthonormal } from '../parts/modifier/support.js';
import { assertClose } from '../support/numbers.js';

test('effective rank: singular values of 3 and 1 give 1.7548, whatever the mean, the shape and the earlier prefixes', () => {
  for (const [rows, width] of [
    [5, 16],
    [40, 6],
  ]) {
    const matrix = compose(orthonormal(2, rows, true), [3, 1], orthonormal(2, width));
    const rankOfFirst = prefixRanks(
      Float32Array.from([...matrix, 7, ...Array(width - 1).fill(0)], (value, at) => value + (at % width)),
      width,
    );
    assert.equal(rankOfFirst(1), 0);
    assertClose(rankOfFirst(2), 1, 1e-9);
    for (let count = 3; count < rows; count += 4) rankOfFirst(count);
    assertClose(rankOfFirst(rows), 1.7548, 1e-4);
  }
});
