import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { test } from 'node:test';
import { CpuDevice } from '../../dist/device/cpu/cpu-device.js';
import { OutOfMemory } from '../../dist/device/out-of-memory.js';
import { AttentionShapes } from '../../dist/nn/attention-shapes.js';
import { saveCheckpoint } from '../../dist/store/checkpoints.js';
import { assertClose } from '../support/numbers.js';
import { scratch } from '../support/scratch.js';
import { ADAMW, linearObjective, sampleBatch, smallModel } from '../support/models.js';

const step = (model) => model.update(sampleBatch(), linearObjective(), { temperature: 1, optimizer: ADAMW });

test('layers that are alike share a shape, and those that rotate alike share a table', () => {
  const spec = (own) => ({ heads: 2, kvHeads: 1, headSize: 8, rotary: { base: 100, size: 8 }, ...own });
  const specs = [spec(), spec(), spec({ window: 3 }), spec({ rotary: { base: 100, size: 4 } })];
  const shapes = new AttentionShapes(specs);
  shapes.reach(5);
  const [full, twin, sliding, partial] = specs.map((one) => shapes.of(one));
  assert.equal(full, twin);
  assert.equal(full.rotary, sliding.rotary);
  assert.deepEqual(
    shapes.distinct().map(({ window, rotarySize }) => [window, rotarySize]),
    [
      [undefined, 8],
      [3, 8],
      [undefined, 4],
    ],
  );
  // Two pairs turn, at 1 and at 100^(-1/2) radians a position.
  assertClose(partial.rotary.subarray(12, 16), [Math.cos(3), Math.cos(0.3), Math.sin(3), Math.sin(0.3)], 1e-6);
});

test("a device is prepared for a model's attention before any weight is put on it", async () => {
  const device = new CpuDevice('float32');
  device.prepare = (shapes) => Promise.reject(new Error(`no kernel for ${shapes.map(({ headSize }) => headSize)}`));
  await assert.rejects(smallModel({ device }), /no kernel for 12$/);
  assert.equal(device.arena.inUse, 0);
});

test('caches that do not fit leave nothing behind', async (t) => {
  const { transformer } = await smallModel();
  const { device } = transformer;
  const held = device.arena.inUse;
  const full = () => {
    throw new OutOfMemory();
  };
  t.mock.method(device, 'createCache').mock.mockImplementationOnce(full, 1);
  assert.throws(() => transformer.createCaches(4, 0), OutOfMemory);
  assert.equal(device.arena.inUse, held);
});

test('an update waits until the weights have been hashed', async () => {
  const [model, untouched] = [await smallModel(), await smallModel()];
  const { device } = model.transformer;
  const read = device.read.bind(device);
  // A read answers only after all else that could run has run.
  device.read = (...what) => new Promise((resolve) => setTimeout(() => resolve(read(...what))));
  const [hash] = await Promise.all([model.weightsSha256(), step(model)]);
  assert.equal(hash, await untouched.weightsSha256());
  assert.notEqual(hash, await model.weightsSha256());
});

test('a checkpoint is not published if the weights change while it is made', async () => {
  const [model, folder] = [await smallModel(), scratch()];
  const saving = saveCheckpoint(folder, 1, new Map([['policy', model]]), {});
  await Promise.all([assert.rejects(saving, /weights changed after step 1/), step(model)]);
  assert.deepEqual(readdirSync(folder), []);
});
