import assert from 'node:assert/strict';
import { test } from 'node:test';
import { CpuDevice } from '../../../dist/device/cpu/cpu-device.js';
import { range } from '../../../dist/util/collections.js';
import { CHECKS, train } from '../moments-suite.js';
import { randomFloats } from '../twins.js';
import { needsCuda, onCuda, PRECISIONS } from './support.js';

for (const [name, check] of Object.entries(CHECKS)) test(name, needsCuda, () => onCuda('mixed', check));

for (const precision of PRECISIONS) {
  test(`${precision}: 8-bit moments are the processor's, bit for bit, over several spans`, needsCuda, async () => {
    const [start, ...gradients] = range(3).map((seed) => randomFloats(3 * 6001, seed));
    const moments = async (device) => ({ ...(await train(device, start, gradients)), value: undefined });
    const wanted = await moments(new CpuDevice('float32'));
    await onCuda(precision, async (device) => assert.deepEqual(await moments(device), wanted));
  });
}
