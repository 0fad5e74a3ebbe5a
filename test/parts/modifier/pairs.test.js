import assert from 'node:assert/strict';
import { test } from 'node:test';
import { range } from '../../../dist/util/collections.js';
import { assertClose } from '../../support/numbers.js';
import { contextOf } from '../parts.js';
import { effective, modified } from './support.js';

const LEAVE_ONE_OUT = { baseline: 'leave-one-out', scale: 'none' };

test("pairs keeps the whole group's advantages, and balance gives each sign its own token mean", async () => {
  const settings = { advantage: LEAVE_ONE_OUT, lengths: [2, 6, 6, 6] };
  assertClose(effective(await modified([1, -1, -1, -1], [{ type: 'pairs' }], settings)), [2, -0.6667], 1e-4);
  const balanced = await modified(
    [1, -1, -1, -1],
    [{ type: 'pairs' }, { type: 'by-sign', negative: 0.5, balance: true }],
    settings,
  );
  assertClose(
    effective(balanced).map((advantage) => advantage / 8),
    [2 / 2, (0.5 * -2) / 3 / 6],
    1e-6,
  );
  for (const rewards of [
    [1, 1],
    [0, 0],
  ])
    assert.deepEqual(await modified(rewards, [{ type: 'pairs' }]), []);
  assert.equal((await modified([1, 1, 1, 0, 0], [{ type: 'pairs', count: 3 }])).length, 4);
  const chosen = new Set();
  for (const step of range(30))
    chosen.add((await modified([1, 0, 0, 0], [{ type: 'pairs' }], { context: contextOf({ step }) }))[1].rollout.sample);
  assert.deepEqual([...chosen].sort(), [1, 2, 3]);
});
