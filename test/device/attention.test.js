// Attention through the device interface: windows, partial rotary, split branches and caches that grow.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { CpuDevice } from '../../dist/device/cpu/cpu-device.js';
import { javascriptDevice } from '../../dist/device/tfjs/load.js';
import { TokenForest } from '../../dist/inference/forest.js';
import { range } from '../../dist/util/collections.js';
import { assertClose } from '../support/numbers.js';
import { attentionCase } from './kernel-runs.js';
import * as twin from './twins.js';

const DEVICES = { cpu: () => new CpuDevice('float32'), tfjs: javascriptDevice };
const SHAPES = [
  [4, 2, 8, { window: 7, rotarySize: 4, scale: 0.6, queryGrowth: { rate: 0.4, interval: 9 } }],
  [2, 1, 6, { window: 18, rotarySize: 0 }],
  [1, 1, 256, { rotarySize: 64 }],
  [2, 2, 4, { window: 1 }],
];

async function attend(device, qkv, shape, layout, cache) {
  const rows = layout.positions.length;
  const attended = device.attention(device.upload(rows, qkv.length / rows, qkv), shape, layout, cache);
  return { attended, y: await device.download(attended.output) };
}

for (const [name, open] of Object.entries(DEVICES)) {
  test(`${name}: attention and its gradient are those of the twin`, async () => {
    const device = await open();
    for (const sizes of SHAPES) {
      const { shape, layout, parents, qkv, dy } = attentionCase(...sizes);
      const { attended, y } = await attend(device, qkv, shape, layout);
      assertClose(y, twin.attention(qkv, parents, shape), 2e-5);

      const incoming = device.upload(parents.length, dy.length / parents.length, dy);
      const dQkv = device.attentionBackward(attended, incoming);
      // The slope along a random direction depends on every element of the gradient.
      const direction = twin.randomFloats(qkv.length, 9);
      const moved = ([step]) => Float64Array.from(qkv, (value, at) => value + step * direction[at]);
      const slope = twin.slopeAt((step) => twin.attention(moved(step), parents, shape), [0], 0, dy);
      assertClose(twin.dot(await device.download(dQkv), direction), slope, 1e-3);
      device.release(attended, incoming, dQkv);
    }
  });

  test(`${name}: a row's result does not depend on how its path is cut, or on the cache growing`, async () => {
    const device = await open();
    for (const sizes of SHAPES) {
      const { shape, qkv: all } = attentionCase(...sizes);
      const width = (shape.heads + 2 * shape.kvHeads) * shape.headSize;
      // A token's id is its position, and chooses its row of qkv.
      const run = async (forest, cache) => {
        const { ids, layout } = forest.takeBatch();
        const qkv = Float32Array.from([...ids].flatMap((id) => [...all.subarray(id * width, (id + 1) * width)]));
        const { attended, y } = await attend(device, qkv, shape, layout, cache);
        device.release(attended);
        return twin.rowsOf(y, y.length / ids.length).map((row, at) => [ids[at], row]);
      };
      const from = (first, end) => range(end).slice(first);
      const whole = new TokenForest();
      whole.fork(undefined, range(40));
      const expected = new Map(await run(whole));

      const forest = new TokenForest();
      let cache = device.createCache(shape, 2);
      const trunk = forest.fork(undefined, range(27));
      const rows = await run(forest, cache);
      cache = device.createCache(shape, 7, cache);
      const [early, late] = [forest.split(trunk, 3), forest.split(trunk, 18)];
      forest.fork(early, from(3, 9));
      forest.fork(late, from(21, 40));
      rows.push(...(await run(forest, cache)));
      for (const token of from(27, 35)) {
        forest.append(trunk, token);
        rows.push(...(await run(forest, cache)));
      }
      device.release(cache);
      assert.equal(rows.length, 27 + 6 + 19 + 8);
      for (const [id, row] of rows) assertClose(row, expected.get(id), name === 'cpu' ? 0 : 2e-5);
    }
  });
}
