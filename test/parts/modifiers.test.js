// The modifiers behind the methods, on worked examples.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { bonusOf, trendOf } from '../../dist/parts/modifier/effective-rank.js';
import { confidences, outcomeLoss } from '../../dist/parts/modifier/token-credit.js';
import { examplesOf } from '../../dist/train/examples.js';
import { range } from '../../dist/util/collections.js';
import { prefixRanks } from '../../dist/util/effective-rank.js';
import { sum } from '../../dist/util/numbers.js';
import { Random } from '../../dist/util/random.js';
import { eigenvalues } from '../../dist/util/spectrum.js';
import { assertClose } from '../support/numbers.js';
import { assertDifferentiates, contextOf, partOf, rolloutOf } from './parts.js';

/** One group, through an estimator and then the modifiers. */
async function modified(rewards, specs, { context = contextOf(), advantage = {}, lengths = [] } = {}) {
  const groups = [rewards.map((reward, index) => rolloutOf(reward, lengths[index] ?? 1, { sample: index }))];
  const estimator = await partOf('advantage', { type: 'group', ...advantage });
  const modifiers = await Promise.all(specs.map((spec) => partOf('modifier', { ...spec })));
  return examplesOf(groups, await estimator.estimate(groups, context), modifiers, context);
}

const effective = (examples) => examples.map(({ advantages, weight = 1 }) => weight * advantages[0]);
const LEAVE_ONE_OUT = { baseline: 'leave-one-out', scale: 'none' };

test('by-sign: negatives wait until step 21 of 100, or positives are dropped', async () => {
  const at = async (step, until) =>
    effective(
      await modified([1, 0, 0, 0], [{ type: 'by-sign', negative: 0, scales: 'loss', until }], {
        context: contextOf({ step }),
      }),
    );
  assertClose(await at(20, 0.2), [1.5, 0, 0, 0], 1e-5);
  for (const all of [await at(21, 0.2), await at(1, 0)]) assertClose(all, [1.5, -0.5, -0.5, -0.5], 1e-5);
  const level = await modified([1, 1], [{ type: 'by-sign', negative: 0, scales: 'loss' }]);
  assert.deepEqual(
    level.map(({ weight }) => weight),
    [1, 1],
  );
  assertClose(
    effective(await modified([1, 1, 0, 0], [{ type: 'by-sign', positive: 0 }])),
    [0, 0, -0.866, -0.866],
    1e-4,
  );
});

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

test('token-credit: weights from running means, and finite differences of its own loss', async () => {
  const scores = Float32Array.of(2, -1, -4);
  assertClose(confidences({ label: 1, scores }), [0.7616, 0.2449, 0], 1e-4);
  assertClose(confidences({ label: 0, scores }), [0, 0, 0.4621], 1e-4);
  const written = Uint8Array.of(1, 0, 1);
  assertClose(confidences({ label: 0, scores, written }), [0, 0, 0.4621], 1e-4);
  assertClose(outcomeLoss([{ label: 1, scores }]).value, Math.log(1 + Math.E), 1e-12);

  const outputs = [[2, -1, -4], [0.3, 9, 1], [0.5]].map((own) => ({ logProbs: own, values: Float64Array.from(own) }));
  const termAt = () => {
    const judged = outputs.map(({ values }, at) => ({ label: at % 2, scores: values, ...(at === 1 && { written }) }));
    const { value, objective } = outcomeLoss(judged);
    return { offset: value, objective, touches: () => true };
  };
  await assertDifferentiates(termAt, outputs, 'values');
});

/** Orthonormal vectors. With `centred`, each also sums to 0. */
function orthonormal(count, length, centred) {
  const random = new Random('basis', count, length);
  const basis = centred ? [Array(length).fill(length ** -0.5)] : [];
  for (let made = 0; made < count; made++) {
    let vector = range(length).map(() => random.normal());
    for (const other of basis) {
      const along = sum(other.map((value, at) => value * vector[at]));
      vector = vector.map((value, at) => value - along * other[at]);
    }
    const norm = Math.hypot(...vector);
    basis.push(vector.map((value) => value / norm));
  }
  return basis.slice(-count);
}

const compose = (left, values, right) =>
  left[0].flatMap((_, row) =>
    right[0].map((_, column) => sum(values.map((value, at) => value * left[at][row] * right[at][column]))),
  );

test('eigenvalues recovers a known spectrum, with repeats, zeros and negatives', () => {
  for (const spectrum of [[3], [-1, 2], [0, 0, 0], [0, 0, 0, 1, 1, 5], range(40).map((at) => (at - 9) ** 3 / 1000)]) {
    const basis = orthonormal(spectrum.length, spectrum.length);
    assertClose(
      eigenvalues(Float64Array.from(compose(basis, spectrum, basis)), spectrum.length).sort(),
      spectrum,
      1e-11,
    );
  }
});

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
      const changed = await modifier.modify(advantages, [range(3).map(() => rolloutOf(1, 3))], context);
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
