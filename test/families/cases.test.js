// Every family on the cpu device, with random weights of rlr's own.
import { test } from 'node:test';
import { CpuDevice } from '../../dist/device/cpu/cpu-device.js';
import { randomFolder } from '../support/families.js';
import { FAMILY_CASES } from '../support/family-cases.js';
import { assertForestIsItsSequences, assertSamplerIsExact, withModel } from './checks.js';

for (const [name, { config }] of Object.entries(FAMILY_CASES).filter(([, { config }]) => !config.text_config)) {
  test(`${name}: a forest equals its sequences, and the sampler is exact`, async () => {
    const folder = randomFolder(config);
    await withModel(folder, new CpuDevice('float32'), assertForestIsItsSequences, { recompute: true });
    await withModel(folder, new CpuDevice('mixed'), assertSamplerIsExact);
  });
}
