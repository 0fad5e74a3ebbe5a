import assert from 'node:assert/strict';
import { test } from 'node:test';
import { addon } from '../../../dist/device/native.js';
import { range } from '../../../dist/util/collections.js';
import { Random } from '../../../dist/util/random.js';
import { runAttention } from '../kernel-runs.js';

test('every entry point throws on a wrong size, type or index, and none crashes on a damaged call', () => {
  const kernels = addon().instructionSets[0].mixed;
  const floats = (count) => new Float32Array(count);
  const { plan, qkv, pages, y } = runAttention(kernels, 2, 1, 4);
  const unrotated = runAttention(kernels, 2, 1, 4, { rotarySize: 0, window: 5 });
  const logits = [2, 5, 4, 1, floats(10), Int32Array.of(0, 1, 2), Int32Array.of(3, 0)];
  const rowMap = [2, 3, 2, Int32Array.of(2, 0), floats(6), floats(4)];
  const lossTokens = [2, floats(2), floats(2), floats(2), floats(2)];
  const ragged = [2, Int32Array.of(0, 0, 2)];
  const lossSequences = [...ragged, ...lossTokens.slice(1)];
  const packed = floats(kernels.packedFloats(4, 3));
  const calls = {
    pack: [4, 3, floats(12), packed],
    linear: [2, 3, 4, floats(6), packed, floats(8), floats(8)],
    linearBackward: [2, 3, 4, floats(6), floats(12), floats(8), floats(6), floats(12)],
    frozenBackward: [2, 3, 4, packed, floats(8), floats(6)],
    unpackRows: [2, 4, 3, Int32Array.of(3, 0), packed, floats(6)],
    combine: [2, 2, 2, 3, 1, 1, floats(6), 2, 4, 2, 1, floats(8)],
    sumRows: [2, 3, floats(6), floats(3)],
    norm: [2, 3, 1e-5, 0, 1, floats(6), floats(3), floats(6)],
    normBackward: [2, 3, 1e-5, 0, 1, floats(6), floats(3), floats(6), floats(6), floats(6), floats(3)],
    normHeads: [2, 2, 1, 4, 2, 1e-5, 0, floats(24), floats(6), floats(24)],
    normHeadsBackward: [2, 2, 1, 4, 2, 1e-5, 0, floats(24), floats(6), floats(24), floats(24), floats(6)],
    gelu: [2, 3, floats(6), floats(6)],
    geluBackward: [2, 3, floats(6), floats(6), floats(6)],
    topIds: [2, 5, 4, 1, 2, floats(10), new Int32Array(4)],
    gate: [2, 3, 1, floats(12), floats(6)],
    gateBackward: [2, 3, 1, floats(12), floats(6), floats(12)],
    gatherRows: rowMap,
    scatterAddRows: rowMap,
    attention: [...plan, qkv, pages, y],
    attentionBackward: [...plan, qkv, y, floats(qkv.length)],
    logProbs: [...logits, floats(2), floats(6)],
    logProbsBackward: [...logits, floats(6), floats(2), floats(2)],
    sample: [2, 5, 4, 1, 2, 0.9, floats(10), new Float64Array(2), new Int32Array(2), floats(2), floats(6), 0.1],
    adamw: [12, 1, 0.1, 0.9, 0.9, 1e-8, 0, 1, 1, floats(12), floats(12), floats(65), floats(65)],
    encodeMoments: [300, 1, floats(300), floats(130)],
    decodeMoments: [300, 0, floats(300), floats(130)],
    groupAdvantages: [...ragged, new Float64Array(2), new Float64Array(2), 2, 1, 0, new Float64Array(2)],
    discountedAdvantages: [...ragged, floats(2), floats(2), floats(2), floats(2), 1, 1, floats(2)],
    whiten: [2, floats(2), floats(2), 1, 0, 0],
    clippedLoss: [...lossTokens, floats(2), 0.2, 0.2, 0, 20, floats(2)],
    sequenceClippedLoss: [...lossSequences, floats(2), 0.2, 0.2, 0, 20, floats(2)],
    geometricLoss: [...lossSequences, floats(2), 0.4, 0.4],
    clippedWeightLoss: [...lossTokens, floats(2), 0, 5],
    softClippedLoss: [...lossTokens, floats(2), 1, 1],
    valueLoss: [...lossTokens, floats(2), 0.5],
    klLoss: [...lossTokens, 3],
    klEstimates: [2, floats(2), floats(2), 3, floats(2)],
  };
  const random = new Random('damage');
  const windowed = [
    ['attention', [...unrotated.plan, qkv, pages, y]],
    ['attentionBackward', [...unrotated.plan, qkv, y, floats(qkv.length)]],
  ];
  for (const [name, valid] of [...Object.entries(calls), ...windowed]) {
    const call = kernels[name] ?? addon()[name];
    const callWith = (position, value) => call(...valid.map((argument, at) => (at === position ? value : argument)));
    const named = new RegExp(`^Error: ${name}: `);
    call(...valid);
    assert.throws(() => call(), named);
    valid.forEach((argument, position) => {
      assert.throws(() => callWith(position, 'text'), named);
      if (argument.length > 0)
        assert.throws(() => callWith(position, argument.slice(0, 1)), named, `${name} ${position}`);
      // These may happen to be valid. The sanitizers would catch one that got through and went out of bounds.
      const extremes = [-1, 0, 1, 7, 39, 2 ** 31 - 1, -(2 ** 31)];
      const damaged =
        typeof argument === 'number'
          ? [...extremes, NaN, Infinity, 0.5]
          : range(argument instanceof Int32Array ? 150 : 2).map(() => {
              const copy = argument.slice();
              copy[random.integer(0, Math.max(0, copy.length - 1))] =
                argument instanceof Int32Array ? random.pick(extremes) : NaN;
              return copy;
            });
      for (const value of damaged) {
        try {
          callWith(position, value);
        } catch (error) {
          assert.match(String(error), named);
        }
      }
    });
  }
  assert.throws(
    () => kernels.gatherRows(1, 3, 2, Int32Array.of(3), floats(6), floats(2)),
    /indices holds 3, out of range/,
  );
});
