import assert from 'node:assert/strict';
import { test } from 'node:test';
import { sum } from '../../../dist/util/numbers.js';
import { episode } from '../../support/methods/search-examples.js';
import { assertClose } from '../../support/numbers.js';
import { partOf } from '../parts.js';

test('cheapness interpolates its percentiles, and forgets beyond its window', async () => {
  const reward = await partOf('reward', { type: 'cheapness', power: 1, window: 3 });
  const values = reward.score(
    [1000, 0, 10, 4].map((cost) => episode([{ info: { cost } }])),
    {},
  );
  // Of 0, 4 and 10, the percentiles are 0.4 and 9.4.
  assertClose(values.at(-1).value, 1 - 3.6 / 9, 1e-12);
  assert.equal(sum(reward.state.amounts), 14);
});
