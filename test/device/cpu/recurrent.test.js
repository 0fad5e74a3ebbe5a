import assert from 'node:assert/strict';
import { test } from 'node:test';
import { CpuDevice } from '../../../dist/device/cpu/cpu-device.js';
import { addon } from '../../../dist/device/native.js';
import { columnsOf } from '../../../dist/device/recurrent.js';
import { checkRecurrent } from '../recurrent-suite.js';

for (const { name } of addon().instructionSets) {
  test(`${name}: convolutions and gates equal their twins`, async () => {
    const device = new CpuDevice('float32', name);
    await checkRecurrent(device);
    assert.equal(device.arena.inUse, 0);
  });
}

test('a convolution refuses spans that would take it out of bounds', () => {
  const device = new CpuDevice('float32');
  const [x, filter] = [columnsOf(device.zeros(3, 4)), { weight: device.createParameter(3, 4, 'plain'), silu: false }];
  const states = device.recurrent.createStates(2, 8);
  for (const [spans, cache, problem] of [
    [[0, 2, 0, -1, -1, 0], states, /cover the rows/],
    [[0, 4, 0, -1, -1, 0], states, /cover the rows/],
    [[0, 3, 0, 0, -1, 0], states, /follow its parent/],
    [[0, 3, 0, -1, 2, 0], states, /state is out of range/],
    [[0, 3, 0, -1, -1, -1], states, /state is out of range/],
    [[0, 3, 5, -1, -1, -1], undefined, /every token must be new/],
    [[0, 3, 0, -1, -1, 0], device.recurrent.createStates(2, 4), /states has 8 elements/],
  ])
    assert.throws(() => device.recurrent.convolve(x, filter, { spans: Int32Array.from(spans) }, cache), problem);
});
