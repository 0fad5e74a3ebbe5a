// Runs kernels forward and backward on seeded inputs, into outputs that start as NaN.
import { TokenForest } from '../../dist/inference/forest.js';
import { range } from '../../dist/util/collections.js';
import { randomFloats } from './twins.js';

export const dirty = (count) => new Float32Array(count).fill(NaN);

export function runLinear(kernels, rows, inputs, outputs) {
  const [x, weight, residual] = [
    randomFloats(rows * inputs, 1),
    randomFloats(outputs * inputs, 2),
    randomFloats(rows * outputs, 3),
  ];
  const [dy, before] = [randomFloats(rows * outputs, 4), randomFloats(outputs * inputs, 5)];
  const [packed, y, dx, dWeight] = [
    dirty(kernels.packedFloats(outputs, inputs)),
    dirty(rows * outputs),
    dirty(rows * inputs),
    before.slice(),
  ];
  kernels.pack(outputs, inputs, weight, packed);
  kernels.linear(rows, inputs, outputs, x, packed, residual, y);
  kernels.linearBackward(rows, inputs, outputs, x, weight, dy, dx, dWeight);
  return { x, weight, residual, dy, before, packed, y, dx, dWeight };
}

/** Two trees with forks inside and at the edge of pages, and segments that start inside one. `parents` is for the twin. */
export function sampleForest() {
  const forest = new TokenForest();
  const grow = (parent, size) => forest.fork(parent, range(size));
  const root = grow(undefined, 19);
  const trunk = grow(root, 16);
  const other = grow(undefined, 1);
  const long = grow(root, 21);
  const branches = [root, trunk, grow(trunk, 3), grow(trunk, 1), long, other, grow(other, 5)];
  const cuts = [forest.split(root, 5), forest.split(long, 3), forest.split(long, 12)];
  branches.push(...cuts, grow(cuts[0], 2));
  const { layout } = forest.takeBatch();
  const parents = [];
  for (const { firstRow, length, parent } of branches) {
    for (const offset of range(length))
      parents[firstRow + offset] =
        offset > 0 ? firstRow + offset - 1 : parent ? parent.firstRow + parent.length - 1 : -1;
  }
  return { layout, parents };
}

function attentionPlan(shape, { positions, slots, pageTable, segments, pageCount }) {
  const { heads, kvHeads, headSize, rotarySize, window = 0, rotary, scale = headSize ** -0.5 } = shape;
  const { rate = 0, interval = 1 } = shape.queryGrowth ?? {};
  const sizes = [positions.length, heads, kvHeads, headSize, rotarySize, window, scale, rate, interval];
  return [...sizes, pageCount, segments.length / 5, pageTable.length, rotary, positions, slots, pageTable, segments];
}

/** Seeded inputs to attention over the sample forest. */
export function attentionCase(heads, kvHeads, headSize, { rotarySize = headSize, ...rest } = {}) {
  const shape = { heads, kvHeads, headSize, rotarySize, ...rest, rotary: randomFloats(40 * rotarySize, 6, 0.7) };
  const { layout, parents } = sampleForest();
  const [qkv, dy] = [
    randomFloats(parents.length * (heads + 2 * kvHeads) * headSize, 7),
    randomFloats(parents.length * heads * headSize, 8),
  ];
  return { shape, layout, parents, qkv, dy };
}

export function runAttention(kernels, ...sizes) {
  const { shape, layout, parents, qkv, dy } = attentionCase(...sizes);
  const [plan, y, dQkv] = [attentionPlan(shape, layout), dirty(dy.length), dirty(qkv.length)];
  const pages = dirty(layout.pageCount * kernels.pageFloats(shape.kvHeads, shape.headSize));
  kernels.attention(...plan, qkv, pages, y);
  kernels.attentionBackward(...plan, qkv, dy, dQkv);
  return { shape, parents, plan, pages, qkv, dy, y, dQkv };
}

export function runNorm(kernels, rows, width, centred = 0, offset = 0) {
  const [x, gain, dy, carried] = [
    randomFloats(rows * width, 1),
    randomFloats(width, 2),
    randomFloats(rows * width, 3),
    randomFloats(rows * width, 4),
  ];
  const [y, dx, dGain] = [dirty(x.length), dirty(x.length), new Float32Array(width).fill(1)];
  kernels.norm(rows, width, 1e-5, offset, centred, x, gain, y);
  kernels.normBackward(rows, width, 1e-5, offset, centred, x, gain, dy, carried, dx, dGain);
  return { x, gain, dy, carried, y, dx, dGain };
}
