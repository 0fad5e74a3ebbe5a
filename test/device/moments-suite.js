// Moments in 8 bits, on any device that has them.
import assert from 'node:assert/strict';
import { range } from '../../dist/util/collections.js';
import { Random } from '../../dist/util/random.js';
import { assertClose, relativeError } from '../support/numbers.js';
import * as twin from './twins.js';

export const ADAM = { lr: 0.01, beta1: 0.9, beta2: 0.99, epsilon: 1e-8, weightDecay: 0.1, gradientScale: 1 };
// The last block is short, and fills no vector.
const [ROWS, COLUMNS] = [3, 1451];
const SIZE = ROWS * COLUMNS;

/** The dynamic data type, from its definition: seven decades, each with twice the codes of the one below. */
function codesOf(signed) {
  const magnitudes = range(7).flatMap((decade) => {
    const count = 2 ** (signed ? decade : decade + 1);
    return range(count).map((at) => 10 ** (decade - 6) * (0.1 + (0.9 * (at + 0.5)) / count));
  });
  return [1, ...magnitudes, ...(signed ? [0, ...magnitudes.map((value) => -value)] : [])];
}
const CODES = { firstMoment: codesOf(true), secondMoment: codesOf(false) };

function rounded(slot, values) {
  const nearest = (x) => CODES[slot].reduce((best, code) => (Math.abs(code - x) < Math.abs(best - x) ? code : best));
  return range(Math.ceil(values.length / 256)).flatMap((index) => {
    const block = Array.from(values.slice(256 * index, 256 * (index + 1)));
    const scale = block.reduce((most, value) => (Math.abs(value) > Math.abs(most) ? value : most));
    return block.map((value) => value && scale * nearest(value / scale));
  });
}

/** Takes a step on each gradient, and returns the weights and moments. */
export async function train(device, start, gradients, { bits = 8, adam = ADAM } = {}) {
  const parameter = device.createParameter(ROWS, start.length / ROWS, 'projection');
  device.write(parameter, 'value', (values) => values.set(start));
  device.makeTrainable(parameter, bits);
  gradients.forEach((gradient, at) => {
    device.write(parameter, 'gradient', (values) => values.set(gradient));
    device.adamw([parameter], { ...adam, step: at + 1 });
  });
  assert.equal(await device.gradientNorm([parameter]), 0);
  const result = {};
  for (const slot of ['value', 'firstMoment', 'secondMoment'])
    result[slot] = (await device.read(parameter, slot)).slice();
  device.release(parameter);
  return result;
}

export const CHECKS = {
  async 'a moment takes the nearest 8-bit code, and keeps it when it is saved and loaded'(device) {
    const random = new Random('moments');
    const parameter = device.createParameter(ROWS, COLUMNS, 'projection');
    device.makeTrainable(parameter, 8);
    const throughDevice = (slot, values) => {
      device.write(parameter, slot, (into) => into.set(values));
      return device.read(parameter, slot);
    };
    for (const slot of Object.keys(CODES)) {
      const sign = () => (slot === 'firstMoment' && random.integer(0, 1) ? -1 : 1);
      const values = new Float32Array(SIZE).map((_, at) =>
        at % 9 ? sign() * 10 ** (random.integer(0, 9e6) / -1e6) : 0,
      );
      const found = await throughDevice(slot, values);
      rounded(slot, values).forEach((wanted, at) => assertClose(found[at], wanted, 1e-5 * Math.abs(wanted), slot));
      // Down to subnormal numbers.
      for (const size of [1, 1e20, 1e-27, 1e-33]) {
        const saved = await throughDevice(
          slot,
          values.map((value) => value * size),
        );
        assertClose(await throughDevice(slot, saved), saved, 0, slot);
      }
    }
    device.release(parameter);
  },

  async 'AdamW with 8-bit moments matches its formula'(device) {
    const [start, ...gradients] = range(4).map((seed) => twin.randomFloats(SIZE, seed));
    let states = Array.from(start, (value) => ({ value, first: 0, second: 0 }));
    const each = (field) => states.map((state) => state[field]);
    gradients.forEach((gradient, index) => {
      states = states.map((state, at) => twin.adamw(state, gradient[at], { ...ADAM, step: index + 1 }));
      const [first, second] = [rounded('firstMoment', each('first')), rounded('secondMoment', each('second'))];
      states = states.map(({ value }, at) => ({ value, first: first[at], second: second[at] }));
    });
    const found = await train(device, start, gradients);
    const moved = (values) => values.map((value, at) => value - start[at]);
    // Float32 moments would be off by 0.01. A near tie may go either way.
    assert.ok(relativeError(moved(found.value), moved(each('value'))) < 3e-4);
    assert.ok(relativeError(found.firstMoment, each('first')) < 1e-3);
    assert.ok(relativeError(found.secondMoment, each('second')) < 1e-3);
  },

  async 'a weight with one small gradient among large ones moves no further than in float32'(device) {
    // Its square is below the least code of its block, and it is not.
    const gradients = range(10).map((step) => new Float32Array(SIZE).fill(1).fill(step === 0 ? 1e-4 : 0, 7, 8));
    const moved = async (bits) => -(await train(device, new Float32Array(SIZE), gradients, { bits })).value[7];
    const [coded, exact] = [await moved(8), await moved(32)];
    assert.ok(coded > ADAM.lr && coded < exact, `${coded} against ${exact}`);
  },
};
