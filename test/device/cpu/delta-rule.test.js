import assert from 'node:assert/strict';
import { test } from 'node:test';
import { CpuDevice } from '../../../dist/device/cpu/cpu-device.js';
import { DELTA_STATE, planScans } from '../../../dist/device/delta-rule.js';
import { addon } from '../../../dist/device/native.js';
import { range } from '../../../dist/util/collections.js';
import { relativeError } from '../../support/numbers.js';
import { assertAsTwin, assertStepsAsWhole, DELTA_CASES, deltaCase, layoutOf, runDelta } from '../delta-rule-suite.js';

for (const [name, settings] of Object.entries(DELTA_CASES)) {
  test(`the delta rule and its gradients agree with the twin in every instruction set: ${name}`, async () => {
    const [device, given] = [new CpuDevice('float32'), deltaCase(...settings)];
    await assertAsTwin(device, given, 2e-5);
    // With no fused multiply-add, rounding builds up fastest between two checkpoints.
    await assertAsTwin(new CpuDevice('float32', 'portable'), given, 2e-5);
    const wanted = await runDelta(device, given);
    assert.equal(device.arena.inUse, 0);
    for (const set of addon().instructionSets) {
      for (const [key, found] of Object.entries(await runDelta(new CpuDevice('float32', set.name), given)))
        assert.ok(relativeError(found, wanted[key]) < 2e-5, `${key} in ${set.name}`);
    }
  });
}

test('the delta rule gives the same bits in steps as at once', () =>
  assertStepsAsWhole(new CpuDevice('float32'), { keyHeads: 1, valueHeads: 2, keySize: 20, valueSize: 70 }));

test('the backward pass holds a state for every 32 tokens at most, and runs all completions at once', () => {
  const shape = { keyHeads: 16, valueHeads: 32, keySize: 128, valueSize: 128 };
  const planOf = (branches) => {
    const layout = layoutOf(branches);
    const plan = planScans({ shape, layout, qkv: { rows: layout.positions.length } }, 'backward');
    assert.ok(plan.scratchFloats <= Math.ceil(layout.positions.length / 32) * shape.valueHeads * DELTA_STATE);
    return plan;
  };
  planOf([[-1, 30], ...range(500).map(() => [0, 2])]);
  // prettier-ignore
  const { launches } = planOf([[-1, 200], [0, 16_000], [0, 3], [2, 16_000], [2, 16_000]]);
  assert.equal(launches.length, 9);
  assert.deepEqual(launches[0], [1, 2, 3, 0, 32]);
});

test('the delta rule refuses spans outside its rows or its states', () => {
  const device = new CpuDevice('float32');
  const shape = { keyHeads: 1, valueHeads: 1, keySize: 2, valueSize: 2 };
  const inputs = {
    shape,
    qkv: device.zeros(3, 6),
    gates: device.zeros(3, 2),
    decay: device.createParameter(1, 2, 'plain'),
  };
  const states = device.recurrent.createStates(2, DELTA_STATE);
  const run = (branch) => () => device.deltaRule.forward({ ...inputs, layout: layoutOf([branch]) }, states);
  assert.throws(run([-1, 4, -1, 0]), /rows are out of range/);
  assert.throws(run([-1, 3, 2, 0]), /states are out of range/);
  assert.throws(run([-1, 3, 0, 2]), /states are out of range/);
});
