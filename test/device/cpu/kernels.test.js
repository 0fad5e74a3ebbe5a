// Every kernel against its plain twin, on every instruction set that this build can run. The sizes are awkward on
// purpose. native/check.sh runs this file again under sanitizers, with AVX-512 emulated, and on Arm.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { addon } from '../../../dist/device/native.js';
import { range } from '../../../dist/util/collections.js';
import { Random } from '../../../dist/util/random.js';
import { assertClose, relativeError, ROUNDING } from '../../support/numbers.js';
import { dirty, runAttention, runLinear, runNorm } from '../kernel-runs.js';
import * as twin from '../twins.js';

const { randomFloats } = twin;

function assertSlopes(gradient, f, x, weights, tolerance, probes = 12) {
  assert.ok(gradient.every(Number.isFinite));
  const random = new Random('probes');
  for (const at of [0, x.length - 1, ...range(probes).map(() => random.integer(0, x.length - 1))]) {
    assertClose(gradient[at], twin.slopeAt(f, x, at, weights), tolerance, `gradient ${at}`);
  }
}

/** Rounding moves a dot product by about |a| |b| / sqrt(n) times the operands' relative error. */
function assertProduct(actual, left, right, addend, arithmetic) {
  const depth = left[0].length;
  const rightLengths = right.map(twin.length);
  left.forEach((a, row) => {
    const error = twin.length(a) * ((8 * ROUNDING[arithmetic]) / Math.sqrt(depth) + 4 * ROUNDING.float32);
    right.forEach((b, column) => {
      const at = row * right.length + column;
      let expected = addend?.[at] ?? 0;
      for (let k = 0; k < depth; k++) expected += a[k] * b[k];
      assertClose(
        actual[at],
        expected,
        error * rightLengths[column] + 1e-6 * Math.abs(expected),
        `product ${row},${column}`,
      );
    });
  });
}

for (const set of addon().instructionSets) {
  const kernels = set.float32;

  describe(set.name, () => {
    addon().setThreads(2);

    for (const products of set.mixed.arithmetic === 'float32' ? [kernels] : [kernels, set.mixed]) {
      const { arithmetic } = products;

      test(`${arithmetic} products match plain ones, forward and backward`, () => {
        for (const [rows, inputs, outputs] of [
          [1, 1, 1],
          [7, 33, 17],
          [5, 801, 35],
          [209, 20, 50],
          [790, 9, 13],
          [3, 40, 803],
        ]) {
          const { x, weight, residual, dy, before, y, dx, dWeight } = runLinear(products, rows, inputs, outputs);
          const [xRows, weightRows, dyRows] = [
            twin.rowsOf(x, inputs),
            twin.rowsOf(weight, inputs),
            twin.rowsOf(dy, outputs),
          ];
          assertProduct(y, xRows, weightRows, residual, arithmetic);
          assertProduct(dx, dyRows, twin.transpose(weightRows), undefined, arithmetic);
          assertProduct(dWeight, twin.transpose(dyRows), twin.transpose(xRows), before, arithmetic);
        }
      });

      test(`weights held only as ${arithmetic} give their rows back, and the gradient of their input`, () => {
        for (const [rows, inputs, outputs] of [
          [1, 1, 1],
          [5, 801, 35],
          [3, 40, 803],
        ]) {
          const { weight, packed, dy } = runLinear(products, rows, inputs, outputs);
          const [unpacked, dx] = [dirty(weight.length), dirty(rows * inputs)];
          products.unpackRows(outputs, outputs, inputs, Int32Array.from(range(outputs).reverse()), packed, unpacked);
          const held = twin.rowsOf(unpacked, inputs).reverse();
          assert.ok(relativeError(held.flat(), weight) <= 2 * ROUNDING[arithmetic]);
          products.frozenBackward(rows, inputs, outputs, packed, dy, dx);
          assertProduct(dx, twin.rowsOf(dy, outputs), twin.transpose(held), undefined, arithmetic);
        }
      });

      test(`${arithmetic} products survive aligned, spiky, tiny and zero rows, and pass NaN on`, () => {
        const rows = [() => 3e4, (at) => (at === 5 ? 1e6 : 1e-3), () => 1e-12, () => 0].map((at) => range(768).map(at));
        const values = Float32Array.from(rows.flat());
        const [packed, y] = [dirty(products.packedFloats(4, 768)), dirty(16)];
        products.pack(4, 768, values, packed);
        products.linear(4, 768, 4, values, packed, undefined, y);
        rows.forEach((a, row) =>
          rows.forEach((b, column) => {
            const bound = (4 * ROUNDING[arithmetic] + 768 * ROUNDING.float32) * twin.length(a) * twin.length(b);
            assertClose(y[row * 4 + column], twin.dot(a, b), bound);
          }),
        );
        for (const bad of [NaN, Infinity]) {
          products.linear(
            4,
            768,
            4,
            values.map((value, at) => (at === 9 ? bad : value)),
            packed,
            undefined,
            y,
          );
          assert.deepEqual(
            [...y].map(Number.isFinite),
            range(16).map((at) => at >= 4),
          );
        }
      });

      test(`a row's ${arithmetic} product does not depend on its batch-mates`, () => {
        const { x, packed, residual, y } = runLinear(products, 131, 801, 35);
        const alone = dirty(35);
        products.linear(1, 801, 35, x.slice(-801), packed, residual.slice(-35), alone);
        assert.deepEqual(alone, y.slice(-35));
      });

      test(`AdamW matches its formula and zeroes the gradient for ${arithmetic}`, () => {
        const [rows, columns] = [37, 21];
        const value = randomFloats(rows * columns, 1);
        const [first, second] = [new Float32Array(value.length), new Float32Array(value.length)];
        let expected = [...value].map((start) => ({ value: start, first: 0, second: 0 }));
        for (const step of [1, 2, 3]) {
          const gradient = randomFloats(value.length, 10 + step);
          const settings = { lr: 0.01, beta1: 0.9, beta2: 0.99, epsilon: 1e-3, weightDecay: 0.1 };
          expected = expected.map((state, at) => twin.adamw(state, 0.5 * gradient[at], { ...settings, step }));
          assertClose(products.sumOfSquares(gradient), twin.dot(gradient, gradient), 1e-3);
          products.adamw(value.length, 0, ...Object.values(settings), 0.5, step, value, gradient, first, second);
          assert.ok(gradient.every((left) => left === 0));
        }
        assertClose(
          value,
          expected.map((state) => state.value),
          1e-6,
        );
      });

      test(`${arithmetic} results do not depend on the thread count`, () => {
        const results = [1, 3, 2].map((threads) => {
          addon().setThreads(threads);
          const { y, dx, dWeight } = runLinear(products, 410, 70, 230);
          const attended = runAttention(products, 4, 2, 8);
          return [
            y,
            dx,
            dWeight,
            attended.y,
            attended.dQkv,
            runNorm(products, 300, 37).dGain,
            products.sumOfSquares(y),
          ];
        });
        assert.deepEqual(results[1], results[0]);
        assert.deepEqual(results[2], results[0]);
      });
    }

    test('RMS norm and LayerNorm, and their gradients', () => {
      for (const [centred, offset] of [
        [0, 0],
        [1, 0],
        [0, 1],
      ]) {
        const { x, gain, dy, carried, y, dx, dGain } = runNorm(kernels, 70, 37, centred, offset);
        const [own, added] = [dx.map((value, at) => value - carried[at]), dGain.map((value) => value - 1)];
        assertClose(y, twin.norm(x, gain, 1e-5, centred, offset), 1e-5);
        assertSlopes(own, (input) => twin.norm(input, gain, 1e-5, centred, offset), x, dy, 1e-5);
        assertSlopes(added, (input) => twin.norm(x, input, 1e-5, centred, offset), gain, dy, 1e-4);
      }
    });

    test('the norm of query and key heads, and its gradients', () => {
      const [x, dy, gain] = [randomFloats(67 * 36, 1), randomFloats(67 * 36, 2), randomFloats(12, 3)];
      const kind = { heads: 2, kvHeads: 3, querySize: 9, keySize: 3, epsilon: 1e-5, offset: 1 };
      const [shape, y, dx, dGain] = [
        [67, ...Object.values(kind)],
        dirty(x.length),
        dirty(x.length),
        new Float32Array(12),
      ];
      kernels.normHeads(...shape, x, gain, y);
      kernels.normHeadsBackward(...shape, x, gain, dy, dx, dGain);
      assertClose(y, twin.normHeads(x, gain, kind), 1e-5);
      assertSlopes(dx, (input) => twin.normHeads(input, gain, kind), x, dy, 1e-5);
      assertSlopes(dGain, (input) => twin.normHeads(x, input, kind), gain, dy, 1e-4);
    });

    test('GELU and its gradient, out to where exp overflows', () => {
      const [x, dy] = [randomFloats(5 * 21, 1, 3), randomFloats(5 * 21, 2)];
      x.set([-200, 200, 0]);
      const [y, dx] = [dirty(x.length), dirty(x.length)];
      kernels.gelu(5, 21, x, y);
      kernels.geluBackward(5, 21, x, dy, dx);
      assertClose(y, twin.gelu(x), 1e-5);
      assertSlopes(dx, twin.gelu, x, dy, 1e-5, 40);
    });

    test('columns are sliced, added and summed', () => {
      const [wide, narrow, row] = [randomFloats(70 * 40, 1), randomFloats(70 * 19, 2), randomFloats(19, 3)];
      const columns = () => twin.rowsOf(wide, 40).map((values) => values.slice(3, 22));
      const [sliced, before, sums] = [dirty(narrow.length), wide.slice(), row.slice()];
      kernels.combine(70, 19, 70, 40, 3, 2, wide, 70, 19, 0, 0, sliced);
      assertClose(
        sliced,
        columns()
          .flat()
          .map((value) => 2 * value),
        0,
      );
      kernels.combine(70, 19, 1, 19, 0, 0.5, row, 70, 40, 3, 1, wide);
      assertClose(
        wide,
        before.map((value, at) => value + 0.5 * (row[(at % 40) - 3] ?? 0)),
        1e-6,
      );
      kernels.sumRows(70, 19, narrow, sums);
      const expected = twin
        .transpose(twin.rowsOf(narrow, 19))
        .map((values, at) => values.reduce((a, b) => a + b, row[at]));
      assertClose(sums, expected, 1e-5);
    });

    test('the top ids come in falling order, the lower of two equal first, and never from the padding', () => {
      const logits = randomFloats(3 * 50, 1).map(Math.round);
      const ids = new Int32Array(3 * 9);
      kernels.topIds(3, 50, 41, 1, 9, logits, ids);
      const top = (row) =>
        range(41)
          .sort((a, b) => row[b] - row[a])
          .slice(0, 9);
      assert.deepEqual([...ids], twin.rowsOf(logits, 50).flatMap(top));
    });

    test('the gate and its gradient, out to where exp overflows', () => {
      const [x, dy] = [randomFloats(5 * 2 * 21, 1, 3), randomFloats(5 * 21, 2)];
      x.set([-200, 200, 0]);
      const [y, dx] = [dirty(dy.length), dirty(x.length)];
      for (const [gelu, activation] of ['silu', 'gelu'].entries()) {
        kernels.gate(5, 21, gelu, x, y);
        kernels.gateBackward(5, 21, gelu, x, dy, dx);
        const gate = (input) => twin.gate(input, 21, activation);
        gate(x).forEach((expected, at) => assertClose(y[at], expected, 1e-6 * (1 + Math.abs(expected))));
        assertSlopes(dx, gate, x, dy, 1e-5);
      }
    });

    test('attention over a forest, and its gradient', () => {
      for (const [heads, kvHeads, headSize, probes, options] of [
        [2, 2, 6, 20],
        [3, 1, 24, 8],
        [2, 1, 80, 2],
        [2, 1, 10, 20, { window: 7, rotarySize: 4 }],
        [1, 1, 6, 10, { window: 18, rotarySize: 0 }],
        [2, 2, 4, 4, { window: 1 }],
        [1, 1, 256, 1, { window: 20, rotarySize: 64 }],
      ]) {
        const { shape, parents, qkv, dy, y, dQkv } = runAttention(kernels, heads, kvHeads, headSize, options);
        assertClose(y, twin.attention(qkv, parents, shape), 2e-5);
        assertSlopes(dQkv, (input) => twin.attention(input, parents, shape), qkv, dy, 1e-4, probes);
      }
    });

    test('log-probabilities, entropies and their gradient, with padding ids left out', () => {
      const [width, vocabulary, temperature] = [530, 523, 0.7];
      const targets = [[0, 522, 0], [], [300]];
      const logits = randomFloats(3 * width, 1, 2);
      logits[width - 1] = 50;
      const call = (values) => [
        3,
        width,
        vocabulary,
        temperature,
        values,
        Int32Array.of(0, 3, 3, 4),
        Int32Array.from(targets.flat()),
      ];
      const [logProbs, statistics, gradient, weights] = [dirty(4), dirty(9), logits.slice(), randomFloats(7, 2)];
      kernels.logProbs(...call(logits), logProbs, statistics);
      kernels.logProbsBackward(...call(gradient), statistics, weights.slice(0, 4), weights.slice(4));
      const f = (input) => twin.head(input, width, vocabulary, temperature, targets);
      assertClose([...logProbs, statistics[2], statistics[5], statistics[8]], f(logits), 5e-6);
      assertSlopes(gradient, f, logits, weights, 2e-6, 30);
      assert.equal(gradient[width - 1], 0);
    });

    test('sampling draws each id as often as it should, with and without top-k, top-p and min-p', () => {
      const [draws, width, vocabulary] = [1000, 301, 299];
      const row = randomFloats(width, 3, 3).fill(99, vocabulary);
      const logits = new Float32Array(draws * width).map((_, at) => row[at % width]);
      const evenlySpread = Float64Array.from(range(draws), (draw) => (draw + 0.5) / draws);
      for (const [topK, topP, minP = 0] of [
        [0, 1],
        [1, 1],
        [0, 1, 0.05],
        [0, 1, 1],
        [0, 0.8, 0.3],
        [250, 0.9, 0.2],
        [7, 1, 1e-7],
        [7, 1],
        [0, 0.8],
        [250, 0.9999],
        [5, 0.6],
      ]) {
        const [ids, logProbs] = [new Int32Array(draws), dirty(draws)];
        kernels.sample(
          draws,
          width,
          vocabulary,
          1.5,
          topK,
          topP,
          logits,
          evenlySpread,
          ids,
          logProbs,
          dirty(3 * draws),
          minP,
        );
        const expected = twin.truncated(row.slice(0, vocabulary), 1.5, topK, topP, minP);
        const counts = new Float64Array(vocabulary);
        for (const id of ids) counts[id]++;
        assertClose(
          counts,
          expected.map((probability) => probability * draws),
          1.001,
          `top ${topK} ${topP} ${minP}`,
        );
        assert.ok(ids.every((id) => expected[id] > 0));
        assertClose(logProbs, twin.head(row, width, vocabulary, 1.5, [[...ids]]).slice(0, -1), 5e-6);
      }
    });
  });
}

test('rows are gathered and added back by index', () => {
  const kernels = addon().instructionSets[0].float32;
  const [table, rows, indices] = [Float32Array.of(1, 2, 3, 4, 5, 6), dirty(6), Int32Array.of(2, 0, 2)];
  kernels.gatherRows(3, 3, 2, indices, table, rows);
  kernels.scatterAddRows(3, 3, 2, indices, table, rows);
  assert.deepEqual(
    [[...rows], [...table]],
    [
      [5, 6, 1, 2, 5, 6],
      [2, 4, 3, 4, 15, 18],
    ],
  );
});
