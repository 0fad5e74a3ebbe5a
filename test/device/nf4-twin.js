// NF4 in plain JavaScript. test/train/quantize.long.test.js holds the kernels to bitsandbytes itself.
import assert from 'node:assert/strict';
import { range } from '../../dist/util/collections.js';
import { randomFloats } from './twins.js';

const { fround } = Math;
const LEVELS = Float32Array.of(
  ...[-1, -0.6961928009986877, -0.5250730514526367, -0.39491748809814453, -0.28444138169288635, -0.18477343022823334],
  ...[-0.09105003625154495, 0, 0.07958029955625534, 0.16093020141124725, 0.24611230194568634, 0.33791524171829224],
  ...[0.44070982933044434, 0.5626170039176941, 0.7229568362236023, 1],
);

export const nf4 = (values) =>
  Float32Array.from(
    range(Math.ceil(values.length / 64)).flatMap((index) => {
      const block = [...values.subarray(64 * index, 64 * index + 64)];
      const peak = Math.max(...block.map(Math.abs));
      const nearest = (x) => LEVELS.reduce((best, level) => (Math.abs(level - x) < Math.abs(best - x) ? level : best));
      return block.map((value) => peak && fround(nearest(value / peak) * peak));
    }),
  );

/** Inputs, then the outputs of each stacked tensor. Blocks lie within rows, or straddle them and end short. */
export const STACKS = [
  [832, [37, 8, 30]],
  [96, [5, 33]],
  [40, [3, 3]],
  [7, [11, 35]],
];

/** A stack of tensors in `nf4`, and the same with the twin's values in the device's usual form. */
export function stackOn(device, inputs, counts) {
  const outputs = counts.reduce((a, b) => a + b);
  const [held, plain] = ['nf4', 'frozen'].map((storage) => device.createParameter(outputs, inputs, storage));
  const rounded = new Float32Array(outputs * inputs);
  let first = 0;
  for (const count of counts) {
    const values = randomFloats(count * inputs, `stack ${first}`).fill(0, 64, 128);
    rounded.set(nf4(values), first * inputs);
    device.writeRows(held, first, count, (into) => into.set(values));
    device.writeRows(plain, first, count, (into) => into.set(nf4(values)));
    first += count;
  }
  assert.ok(new Set(rounded).size > 16);
  return { held, plain, rounded, outputs };
}
