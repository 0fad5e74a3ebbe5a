// Huge, tiny and offset rewards, through every estimator and normaliser that divides by a deviation.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { NORMALISERS } from '../../dist/parts/shared/mixture/normalise.js';
import { examplesFrom } from './loop.js';
import { contextOf, partOf, rolloutOf } from './parts.js';
import { assertClose } from '../support/numbers.js';

const WHITEN = { type: 'whiten', epsilon: 0 };
const critic = { score: async (rollouts) => rollouts.map(() => ({ values: new Float32Array(2) })) };

/** One number for each rollout of two tokens. */
async function advantagesOf(rewards, estimator, modifier) {
  const own = { problem: { columns: { task: 0 } }, scores: { subproblems: {} } };
  const groups = rewards.map((values, group) => values.map((value) => rolloutOf(value, 2, { ...own, group })));
  const context = contextOf({ models: { critic } });
  const parts = {
    estimator: await partOf('advantage', { ...estimator }),
    modifiers: modifier && [await partOf('modifier', { ...modifier })],
  };
  return (await examplesFrom(parts, groups.flat(), context)).map(({ advantages }) => advantages[0]);
}

// One low value among four has the z-score -3 / 2, and the others 1 / 2, by the sample deviation. By the population's
// they are 2 / sqrt(3) times that. Whitening counts eight tokens, which makes it sqrt(7 / 6) times.
const Z = [-1.5, 0.5, 0.5, 0.5];
const times = (factor) => Z.map((z) => factor * z);
const ESTIMATORS = [
  [{ type: 'group', epsilon: 0 }, undefined, Z],
  [{ type: 'group', scale: 'batch', epsilon: 0 }, undefined, Z],
  [{ type: 'subproblems' }, undefined, times(2 / Math.sqrt(3))],
  [{ type: 'returns' }, WHITEN, times(Math.sqrt(7 / 6))],
  [{ type: 'returns', baseline: 'mean' }, WHITEN, times(Math.sqrt(7 / 6))],
  [{ type: 'gae' }, WHITEN, times(Math.sqrt(7 / 6))],
  [{ type: 'returns' }, { ...WHITEN, over: 'rollouts' }, Z],
];
const HUGE = [1e20, 1e30, 1e39, 1e200, Number.MAX_VALUE].map((size) => [-size, 0, 1, 1]);
const TINY = [-1e-30, 0, 0, 0];
const OFFSET = [1e9, -1e12].map((offset) => [0, 1, 1, 1].map((reward) => offset + reward));

test('advantages are the same z-scores whatever the size and the offset of the rewards', async () => {
  for (const rewards of [...HUGE, TINY, ...OFFSET]) {
    for (const [estimator, modifier, expected] of ESTIMATORS)
      assertClose(
        await advantagesOf([rewards], estimator, modifier),
        expected,
        1e-5,
        `${estimator.type} of ${rewards}`,
      );
  }
  for (const rewards of [...HUGE, ...OFFSET])
    assertClose(await advantagesOf([rewards], { type: 'by-column', column: 'task' }), Z, 1e-5, `${rewards}`);
});

test("one group's huge reward leaves another group's advantages as they were", async () => {
  const found = await advantagesOf([HUGE.at(-1), [0, 1, 1, 1], [-1e-200, 0, 0, 0]], { type: 'group', epsilon: 0 });
  assertClose(found, [...Z, ...Z, ...Z], 1e-6);
});

test("epsilon keeps its place in verl's formulas, for tiny rewards too", async () => {
  const rewards = [[-4e-12, 0, 0, 0]];
  const relative = (found, expected) => found.map((value, at) => value / expected[at]);
  const grouped = await advantagesOf(rewards, { type: 'group' });
  assertClose(relative(grouped, times(2e-12 / (2e-12 + 1e-6))), [1, 1, 1, 1], 1e-5);
  const whitened = await advantagesOf(rewards, { type: 'returns' }, { type: 'whiten' });
  assertClose(relative(whitened, times(2e-12 / Math.sqrt(24e-24 / 7 + 1e-8))), [1, 1, 1, 1], 1e-5);
});

test('so are normalised rewards', () => {
  const most = Number.MAX_VALUE;
  for (const rewards of [...HUGE, [-1e-200, 0, 0, 0], ...OFFSET, [-most, most, most, most]]) {
    assertClose(NORMALISERS.group(rewards), Z, 1e-9, `${rewards}`);
    assertClose(NORMALISERS['min-max'](rewards), [0, 1, 1, 1], 1e-9, `${rewards}`);
  }
  assert.deepEqual(NORMALISERS.group([most, most]), [0, 0]);
});
