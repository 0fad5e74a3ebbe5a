// Every family on the cpu device, against transformers and PEFT.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { textConfigOf } from '../../dist/checkpoint/multimodal.js';
import { CpuDevice } from '../../dist/device/cpu/cpu-device.js';
import { parseConfig } from '../../dist/families/catalog.js';
import { FAMILY_CASES, savedByPeer } from '../support/family-cases.js';
import { needsPeers } from '../support/needs.js';
import { assertAgreesWithPeer, assertSamplerIsExact, withModel } from './checks.js';

for (const [name, { config }] of Object.entries(FAMILY_CASES)) {
  test(`${name}: its config reads the same once transformers has spelt it out`, needsPeers(), () => {
    const saved = JSON.parse(readFileSync(join(savedByPeer(name).model.folder, 'config.json'), 'utf8'));
    const read = (json) => JSON.parse(JSON.stringify(parseConfig(textConfigOf(json) ?? json, '', 'config.json')));
    assert.deepEqual(read(config), read(saved));
  });

  for (const kind of ['model', 'adapter']) {
    for (const precision of ['float32', 'mixed']) {
      test(`${name}, ${kind}, ${precision}: agrees with transformers`, needsPeers(), async (t) => {
        const saved = savedByPeer(name)[kind];
        await withModel(saved.folder, new CpuDevice(precision), async (model) => {
          await assertAgreesWithPeer(t, model, saved, precision);
          await assertSamplerIsExact(model);
        });
      });
    }
  }
}
