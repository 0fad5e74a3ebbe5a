import assert from 'node:assert/strict';
import { test } from 'node:test';
import { CpuDevice } from '../../../dist/device/cpu/cpu-device.js';
import { addon } from '../../../dist/device/native.js';
import { cutsOf } from '../../../dist/device/optimizer.js';
import { range } from '../../../dist/util/collections.js';
import { assertSameBits, DIVIDED } from '../../mpi/divided.js';
import { residentWorkspace } from '../../support/cli.js';
import { CHECKS, train } from '../moments-suite.js';
import { randomFloats } from '../twins.js';

for (const [name, check] of Object.entries(CHECKS)) test(name, () => check(new CpuDevice('mixed')));

test('8-bit AdamW gives the same bits on every instruction set and thread count', async (t) => {
  t.after(() => addon().setThreads(1));
  const [start, ...gradients] = range(4).map((seed) => randomFloats(3 * 9001, seed));
  const results = [];
  for (const { name } of addon().instructionSets) {
    for (const threads of [1, 3]) {
      addon().setThreads(threads);
      results.push(await train(new CpuDevice('mixed', name), start, gradients));
    }
  }
  for (const result of results) assert.deepEqual(result, results[0]);
});

test('ranks get nearly equal runs of whole blocks, and small tensors stay whole', () => {
  assert.deepEqual(cutsOf({ rows: 3, columns: 1451 }, 4), Int32Array.of(0, 1280, 2304, 3584, 4353));
  for (const [rows, columns, ranks] of [
    [1, 9000, 2],
    [63, 64, 2],
    [64, 64, 17],
    [64, 64, 1],
  ])
    assert.equal(cutsOf({ rows, columns }, ranks), undefined);
});

test('a recipe with 8-bit moments resumes to the same weights, and TensorFlow refuses it by name', async () => {
  const space = residentWorkspace(DIVIDED);
  const run = (...args) => space.json('train', 'one-row.yaml', '--threads', '1', ...args);
  const whole = await run();
  await run('--set', 'train.steps=2', '--name', 'begun');
  assertSameBits(await space.json('resume', 'begun', '--steps', '4'), whole);
  const plain = await run('--set', 'optimizer.bits=32');
  assert.notEqual(plain.steps.at(-1).metrics.loss, whole.steps.at(-1).metrics.loss);
  const { stderr } = await space.start('train', 'one-row.yaml', '--device', 'tfjs').done;
  assert.match(stderr, /8-bit moments do not run on tfjs/);
});
