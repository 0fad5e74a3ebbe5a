import { test } from 'node:test';
import { CpuDevice } from '../../../dist/device/cpu/cpu-device.js';
import { addon } from '../../../dist/device/native.js';
import { assertAsTwin, assertNanIsRouted, assertNf4AsItsValues, EXPERT_CASES } from '../experts-suite.js';

test('experts and their gradients agree with the twin, on every instruction set', async () => {
  for (const { name } of addon().instructionSets)
    for (const settings of Object.values(EXPERT_CASES).slice(1))
      await assertAsTwin(new CpuDevice('float32', name), settings, 1e-6);
});

test('experts at 4 bits give the very bits of their rounded values', () =>
  assertNf4AsItsValues(new CpuDevice('mixed')));

test('logits that are not numbers still choose experts', () => assertNanIsRouted(new CpuDevice('float32')));
