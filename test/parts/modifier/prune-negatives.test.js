import assert from 'node:assert/strict';
import { test } from 'node:test';
import { examplesFrom } from '../loop.js';
import { contextOf, partOf, rolloutOf } from '../parts.js';
import { withAdvantage } from '../../support/methods/replay-examples.js';

test('pruning leaves two negatives for each positive, and drops the lowest', async () => {
  const prune = await partOf('modifier', { type: 'prune-negatives' });
  const rollouts = [-3, 1, -1, 0, -4, -2].map((advantage) => withAdvantage(rolloutOf(0, 1), advantage));
  assert.deepEqual(
    (await examplesFrom({ modifiers: [prune] }, rollouts, contextOf())).map(({ advantages }) => advantages[0]),
    [1, -1, 0, -2],
  );
});
