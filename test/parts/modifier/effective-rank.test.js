import assert from 'node:assert/strict';
import { test } from 'node:test';
import { bonusOf, trendOf } from '../../../dist/parts/modifier/effective-rank.js';
import { range } from '../../../dist/util/collections.js';
import { assertClose } from '../../support/numbers.js';
import { modifiedBy } from '../loop.js';
import { contextOf, partOf, rolloutOf } from '../parts.js';
import { compose, orthonormal } from './support.js';

test('effective-rank: velocity, acceleration and the bonus, by worked examples', () => {
  assertClose(Object.values(trendOf([2, 3, 5, 6])), [2.0556, 0.8333], 1e-4);
  assert.deepEqual(trendOf([2]), { velocity: 0, acceleration: 0 });
  const usual = { rank: 10, velocity: 2, acceleration: -2 };
  assertClose(bonusOf({ rank: 12, velocity: 3, acceleration: -1 }, usual, 2), 0.2686, 1e-4);
});

test('effective-rank: no bonus at first, then one that is capped, against running means that lag a step', async () => {
  const hidden = Float32Array.from(compose(orthonormal(2, 3, true), [3, 1], orthonormal(2, 4)));
  const score = async (group) => group.map(({ logProbs }) => ({ logProbs, hidden }));
  const context = contextOf({ models: { policy: { score } } });
  for (const tokens of ['all', 'last']) {
    const modifier = await partOf('modifier', { type: 'effective-rank', rate: 0.8, tokens });
    const step = async () => {
      const advantages = [1, -0.4, 0].map((advantage) => new Float32Array(3).fill(advantage));
      const changed = await modifiedBy(modifier, advantages, [range(3).map(() => rolloutOf(1, 3))], context);
      if (tokens === 'last')
        assertClose(
          changed.map(([first]) => first),
          [1, -0.4, 0],
          1e-7,
        );
      return changed.map((own) => own.at(tokens === 'all' ? 0 : -1));
    };
    assertClose(await step(), [1, -0.4, 0], 1e-7);
    assertClose(await step(), [1 + Math.tanh(5) / 2, -0.2, 0], 1e-6);
    const bonus = Math.tanh(0.2 / 0.8) / 2;
    assertClose(await step(), [1 + bonus, -0.4 + bonus, 0], 1e-6);
  }
});
