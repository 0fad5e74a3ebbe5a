// Every family on the cuda device, against transformers and PEFT.
import { test } from 'node:test';
import { needsCuda, onCuda } from '../device/cuda/support.js';
import { FAMILY_CASES, savedByPeer } from '../support/family-cases.js';
import { needsPeers } from '../support/needs.js';
import { assertAgreesWithPeer, assertForestIsItsSequences, assertSamplerIsExact, withModel } from './checks.js';

const ROTARY_TABLE_BYTES = 1e6;
const CHECKS = [
  ['model', 'float32', assertForestIsItsSequences],
  ['adapter', 'float32'],
  ['model', 'mixed', assertSamplerIsExact],
];

for (const name of Object.keys(FAMILY_CASES).filter((one) => !FAMILY_CASES[one].config.text_config)) {
  for (const [kind, precision, further] of CHECKS) {
    test(`${name}, ${kind}, ${precision}: agrees with transformers`, { ...needsCuda, ...needsPeers() }, async (t) => {
      const saved = savedByPeer(name)[kind];
      const exercise = async (model) => {
        await assertAgreesWithPeer(t, model, saved, precision);
        await further?.(model);
      };
      await onCuda(precision, (device) => withModel(saved.folder, device, exercise), ROTARY_TABLE_BYTES);
    });
  }
}
