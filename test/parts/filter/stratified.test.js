import assert from 'node:assert/strict';
import { test } from 'node:test';
import { range } from '../../../dist/util/collections.js';
import { partOf, rolloutOf } from '../parts.js';

test('the stratified filter keeps both ends, and draws the rest evenly from the thirds', async () => {
  const filter = await partOf('filter', { type: 'stratified' });
  // Rewards tie in pairs, so the length decides every second place.
  const group = range(16)
    .map((place) => rolloutOf(-Math.floor(place / 2), 1 + (place % 2), { place }))
    .reverse();
  const seen = new Set();
  for (const step of range(30)) {
    const places = filter.keep([group], { step })[0].map(({ place }) => place);
    const within = (low, high) => places.filter((place) => place >= low && place <= high).length;
    assert.deepEqual([within(0, 0), within(1, 4), within(5, 10), within(11, 14), within(15, 15)], [1, 2, 2, 2, 1]);
    for (const place of places) seen.add(place);
  }
  assert.equal(seen.size, 16);
  const small = [1, 2, 3].map((size) => group.slice(0, size));
  assert.deepEqual(
    filter.keep(small, { step: 1 }).map(({ length }) => length),
    [1, 2, 2],
  );
});
