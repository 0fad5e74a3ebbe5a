import assert from 'node:assert/strict';
import { test } from 'node:test';
import { CpuDevice } from '../../../dist/device/cpu/cpu-device.js';
import { addon } from '../../../dist/device/native.js';
import { roundToNf4 } from '../../../dist/device/nf4.js';
import { relativeError, ROUNDING } from '../../support/numbers.js';
import { nf4, stackOn, STACKS } from '../nf4-twin.js';
import { dot, randomFloats, rowsOf, transpose } from '../twins.js';

const product = (left, right) => left.flatMap((row) => right.map((other) => dot(row, other)));

for (const set of addon().instructionSets) {
  for (const precision of ['float32', 'mixed']) {
    test(`${set.name} ${precision}: products with stacked 4-bit tensors agree with their twin, in any batch`, () => {
      const device = new CpuDevice(precision, set.name);
      const tolerance = 8 * ROUNDING[set[precision].arithmetic];
      for (const [inputs, counts] of STACKS) {
        const { held, plain, rounded, outputs } = stackOn(device, inputs, counts);
        const [rows, weight] = [14, rowsOf(rounded, inputs)];
        const [x, dy] = [inputs, outputs].map((width) => device.upload(rows, width, randomFloats(rows * width, width)));
        for (const parameter of [held, plain]) {
          const [y, dx] = [device.linear(x, parameter).data, device.linearBackward(x, parameter, dy).data];
          assert.ok(relativeError(y, product(rowsOf(x.data, inputs), weight)) < 2 * tolerance);
          assert.ok(relativeError(dx, product(rowsOf(dy.data, outputs), transpose(weight))) < tolerance);
          const last = device.upload(1, inputs, x.data.slice(-inputs));
          assert.deepEqual(device.linear(last, parameter).data, y.slice(-outputs));
        }
      }
    });
  }
}

test('weights are rounded to the nearest level of their block, and one that is not finite stays so', () => {
  for (const [inputs, [rows]] of STACKS) {
    const values = randomFloats(rows * inputs, inputs);
    const expected = nf4(values);
    roundToNf4(values, inputs);
    assert.deepEqual(values, expected);
  }
  for (const bad of [NaN, Infinity]) {
    const values = randomFloats(128, 'bad').with(70, bad);
    roundToNf4(values, 64);
    assert.ok(values.subarray(0, 64).every(Number.isFinite) && !Number.isFinite(values[70]));
  }
});

test('the kernels refuse rows and buffers that do not fit', () => {
  const kernels = addon().instructionSets[0].mixed;
  for (const packing of [kernels, kernels.nf4]) {
    const [rows, packed] = [new Float32Array(6), new Float32Array(packing.packedFloats(4, 3))];
    packing.packRows(4, 3, 2, 2, rows, packed);
    assert.throws(() => packing.packRows(4, 3, 3, 2, rows, packed), /count/);
    assert.throws(() => packing.packRows(4, 3, 0, 3, rows, packed), /weight/);
    assert.throws(() => packing.linear(2, 3, 4, rows, packed.slice(1), undefined, new Float32Array(8)), /packed/);
  }
  assert.throws(() => kernels.quantizeRows(2, 64, new Float32Array(128), new Float32Array(16)), /words/);
});
