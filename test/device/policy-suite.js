// The cases for the kernels of native/policy.h, wherever they run.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { addon } from '../../dist/device/native.js';
import { join, offsetsOf, split } from '../../dist/parts/shared/batch/ragged.js';
import { range } from '../../dist/util/collections.js';
import { assertClose } from '../support/numbers.js';
import * as twin from './policy-twins.js';
import { dot, randomFloats, slopeAt } from './twins.js';

const SPREADS = { none: 0, group: 1, batch: 2 };

/** Ragged sequences, one of them empty, in which every seventh token has no weight. */
function batchOf(lengths) {
  const offsets = offsetsOf(lengths.map((length) => ({ length })));
  const count = offsets.at(-1);
  const [outputs, anchors, signed, slack] = [0.6, 0.6, 0.6, 0.03].map((scale, at) =>
    randomFloats(count, at + 1, scale),
  );
  const weights = randomFloats(count, 5).map((weight, at) => (at % 7 === 3 ? 0 : Math.abs(weight)));
  const rows = (values) => split(values, offsets);
  return { count, offsets, sequences: lengths.length, outputs, anchors, signed, slack, weights, rows };
}
const small = batchOf([1, 30, 0, 7, 64, 2, 45, 5, 3, 22]);

/**
 * For each loss: its kernel's arguments after the tokens, and its twin. A twin takes one token's output, and holds
 * fixed all that carries no gradient or belongs to other tokens.
 */
function lossesOn({ outputs, anchors, signed, slack, weights, offsets, rows }) {
  const changes = Float64Array.from(outputs, (output, at) => output - anchors[at]);
  const sequenceMeans = (values) =>
    rows(Float64Array.from(values)).flatMap((row, index) => {
      const counted = [...row].filter((_, at) => weights[offsets[index] + at] !== 0);
      return Array(row.length).fill(counted.reduce((a, b) => a + b, 0) / Math.max(1, counted.length));
    });
  const held = (change, at) => (signed[at] > 0 ? Math.min(change, 0.4) : Math.max(change, -0.3));
  const [meanChanges, meanHeld, meanSigned] = [changes, changes.map(held), signed].map(sequenceMeans);
  const wide = (at) => ({ low: 0.3 + slack[at], high: 0.1 + slack[at], dual: 1.5, logLimit: 1 });
  const narrow = { low: 0.05, high: 0.05 };
  return [
    [
      'clippedLoss',
      [signed, 0.2, 0.28, 0, 20, undefined],
      (x, at) => twin.clipped(x - anchors[at], signed[at], { low: 0.2, high: 0.28 }),
    ],
    ['clippedLoss', [signed, 0.3, 0.1, 1.5, 1, slack], (x, at) => twin.clipped(x - anchors[at], signed[at], wide(at))],
    [
      'sequenceClippedLoss',
      [signed, 0.05, 0.05, 0, 20, undefined],
      (x, at) => twin.clipped(meanChanges[at] + x - outputs[at], signed[at], narrow),
    ],
    [
      'geometricLoss',
      [signed, 0.3, 0.4],
      (x, at) => -meanSigned[at] * Math.exp(meanHeld[at] + held(x - anchors[at], at) - held(changes[at], at)),
    ],
    ['clippedWeightLoss', [signed, 0.7, 1.5], (x, at) => -twin.clamp(Math.exp(changes[at]), 0.7, 1.5) * signed[at] * x],
    ['softClippedLoss', [signed, 1, 2], (x, at) => twin.softClipped(x - anchors[at], signed[at], 1, 2)],
    ['valueLoss', [signed, 0.3], (x, at) => twin.valueLoss(x, anchors[at], signed[at], 0.3)],
    ...twin.klEstimators.map((estimate, index) => ['klLoss', [index + 1], (x, at) => estimate(x - anchors[at])]),
  ];
}

export function policySuite(kernels) {
  function advantages(groups, spread = 'group', epsilon = 1e-6, baseline = 0, lengths = groups.flat().map(() => 1)) {
    const result = new Float64Array(groups.flat().length).fill(NaN);
    const inputs = [groups.length, offsetsOf(groups), Float64Array.from(groups.flat()), Float64Array.from(lengths)];
    kernels.groupAdvantages(...inputs, baseline, SPREADS[spread], epsilon, result);
    return [...result];
  }

  test("group advantages give the worked example under verl's epsilon and TRL's", () => {
    assertClose(advantages([[1, 0, 0, 0.5]])[0], 1.30558, 1e-6);
    assertClose(advantages([[1, 0, 0, 0.5]], 'group', 1e-4)[0], 1.30531, 1e-6);
    assert.deepEqual(advantages([[1, 0, 0, 0.5]], 'none'), [0.625, -0.375, -0.375, 0.125]);
    // The batch 1, 0, 4, 0, 0 has a sample variance of 3.
    assertClose(
      advantages(
        [
          [1, 0],
          [4, 0, 0],
        ],
        'batch',
        0,
      ),
      [0.5, -0.5, 8 / 3, -4 / 3, -4 / 3].map((centred) => centred / Math.sqrt(3)),
      1e-12,
    );
  });

  test('equal rewards never become a divisor, and lone or missing ones get no advantage', () => {
    assert.deepEqual(advantages([Array(7).fill(0.35), [5], [], [NaN, NaN]], 'group', 0), Array(10).fill(0));
    assertClose(advantages([[1, NaN, 0]], 'group', 0), [Math.SQRT1_2, 0, -Math.SQRT1_2], 1e-12);
  });

  test('the leave-one-out and length-weighted baselines give the worked example, and pass over a missing reward', () => {
    const [group, lengths] = [
      [1, 0, NaN, 0, 0.5],
      [2, 4, 9, 1, 1],
    ];
    assertClose(advantages([group, [3]], 'none', 0, 1), [5 / 6, -0.5, 0, -0.5, 1 / 6, 0], 1e-12);
    assertClose(advantages([group], 'none', 0, 2, lengths), [0.6875, -0.3125, 0, -0.3125, 0.1875], 1e-12);
  });

  test('discounted advantages and whitening match their plain formulas', () => {
    const { count, sequences, offsets, signed: rewards, outputs: values, weights: mask, rows } = small;
    for (const own of [{ values, mask }, { values }, { mask }, {}]) {
      const found = new Float32Array(count).fill(NaN);
      kernels.discountedAdvantages(sequences, offsets, rewards, own.values, own.mask, undefined, 0.9, 0.8, found);
      const expected = rows(rewards).map((row, at) =>
        twin.discounted(row, own.values && rows(values)[at], own.mask && rows(mask)[at], 0.9, 0.8),
      );
      assertClose(found, join(expected), 1e-6);
      for (const correction of [0, 1]) {
        const whitened = found.slice();
        kernels.whiten(count, whitened, own.mask, correction, 0.01, 0.1);
        assertClose(whitened, twin.whiten([...found], own.mask, correction, 0.01, 0.1), 1e-6);
      }
    }
    const worked = new Float32Array(3);
    const example = [Float32Array.of(0, 0, 1), Float32Array.of(0.5, 0.2, 0.6)];
    kernels.discountedAdvantages(1, Int32Array.of(0, 3), ...example, undefined, Float32Array.of(1), 1, 0.95, worked);
    assertClose(worked, [0.441 - 1, 0.78 - 1, 0.4 - 1], 1e-6);
  });

  test('whitening turns equal values, and a lone one, into exact zeros', () => {
    for (const count of [1, 7, 100_001]) {
      const values = new Float32Array(count).fill(0.35);
      kernels.whiten(count, values, undefined, 1, 0, 0);
      assert.ok(values.every((value) => value === 0));
    }
  });

  /** Gradients start at 1, since a loss adds to them. */
  function runLoss(name, settings, { count, sequences, offsets, outputs, anchors, weights }) {
    const gradients = new Float32Array(count).fill(1);
    const shape = /sequence|geometric/.test(name) ? [sequences, offsets] : [count];
    return { ...kernels[name](...shape, outputs, anchors, weights, gradients, ...settings), gradients };
  }

  test('every loss matches its plain formula, and its gradient the finite differences of that', () => {
    const { count, outputs, weights } = small;
    for (const [name, settings, tokenLoss] of lossesOn(small)) {
      const { value, clippedTokens, gradients } = runLoss(name, settings, small);
      const f = (input) => [...input].map(tokenLoss);
      // Each term is computed in float32, and their sum in float64.
      assertClose(value, dot(weights, f(outputs)), 2 ** -23 * dot(weights, f(outputs).map(Math.abs)), name);
      const slopes = range(count).map((at) => slopeAt(f, outputs, at, weights));
      assertClose(
        gradients,
        slopes.map((slope) => 1 + slope),
        1e-5,
        name,
      );
      if (/Weight|soft|kl/.test(name)) continue;
      assert.equal(clippedTokens, slopes.filter((slope, at) => slope === 0 && weights[at] !== 0).length, name);
      assert.ok(clippedTokens > count / 10, name);
    }
  });

  test('KL estimates keep their relative precision near 0, and k3 stops at 10', () => {
    const changes = Float32Array.of(1e-4, -1e-3, 0.24, -0.26, 0.5, 3, -3, -100, 100);
    twin.klEstimators.forEach((estimate, index) => {
      const found = new Float32Array(changes.length);
      kernels.klEstimates(changes.length, changes, new Float32Array(changes.length), index + 1, found);
      found.forEach((value, at) => assertClose(value / estimate(changes[at]), 1, 1e-5, `k${index + 1} ${changes[at]}`));
    });
  });

  test("a large batch gives the same bits each time, on any number of the processor's threads", () => {
    const large = batchOf(range(61).map((index) => (index * 389) % 1500));
    const losses = lossesOn(large);
    const [one, three] = [1, 3].map((threads) => {
      addon().setThreads(threads);
      const { count, sequences, offsets, signed, outputs, weights } = large;
      const found = new Float32Array(count);
      kernels.discountedAdvantages(sequences, offsets, signed, outputs, weights, undefined, 0.99, 0.95, found);
      kernels.whiten(count, found, weights, 1, 1e-8, 0);
      return [found, ...losses.map(([name, settings]) => runLoss(name, settings, large))];
    });
    assert.deepEqual(three, one);
    losses.forEach(([name, , tokenLoss], at) =>
      assertClose(
        three[at + 1].value / large.count,
        dot(large.weights, [...large.outputs].map(tokenLoss)) / large.count,
        1e-7,
        name,
      ),
    );
  });

  test('log-ratios of 100 leave every loss and gradient finite', () => {
    const outputs = Float32Array.of(0, -100, 0, -100);
    const wild = {
      ...batchOf([1, 1, 1, 1]),
      outputs,
      anchors: outputs.slice().reverse(),
      signed: Float32Array.of(1, 1, -1, -1),
    };
    wild.weights.fill(1);
    for (const [name, settings] of lossesOn(wild)) {
      const { value, gradients } = runLoss(name, settings, wild);
      assert.ok([value, ...gradients].map(Math.fround).every(Number.isFinite), name);
    }
  });
}
