// `lora.quantize: nf4` against bitsandbytes and PEFT, with the settings that TRL's `load_in_4bit` gives.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { asAdapted } from '../../dist/checkpoint/quantized.js';
import { openSafetensors, tensorsOf } from '../../dist/checkpoint/safetensors.js';
import { openFolder } from '../../dist/checkpoint/source.js';
import { CpuDevice } from '../../dist/device/cpu/cpu-device.js';
import { blueprintOf } from '../../dist/families/catalog.js';
import { bufferedReader, tensorsIn } from '../../dist/nn/parameters.js';
import { LocalModel } from '../../dist/policy/local-model.js';
import { assertAgreesWithPeer, assertSamplerIsExact } from '../families/checks.js';
import { familyFolder } from '../support/families.js';
import { TEMPERATURE } from '../support/family-cases.js';
import { coefficients, LIMITS, quiet, sampleBatch, SMALL, smallModel } from '../support/models.js';
import { needsPeers } from '../support/needs.js';
import { askPeer } from '../support/pipelines.js';
import { scratch } from '../support/scratch.js';

// On import, bitsandbytes would ask the hub for a kernel.
process.env.HF_HUB_OFFLINE = '1';

test(
  'the rounded weights are those of bitsandbytes, and an adapter on them agrees with PEFT',
  needsPeers(),
  async (t) => {
    // Normal weights in whole blocks; then blocks that straddle rows and end short; then transposed tensors.
    const normal = scratch();
    await (await smallModel({ shape: { ...SMALL, width: 128, mlp: 192, init_std: 0.05 } })).save(normal);
    const folders = [normal, familyFolder('qwen2', { hidden_size: 40, intermediate_size: 70 }), familyFolder('gpt2')];
    const sequences = sampleBatch().map((sequence, index) => ({
      ...sequence,
      coefficients: sequence.tokens.map((_, token) => coefficients(index, token)),
    }));
    const answers = askPeer('nf4_peer.py', { folders, sequences, temperature: TEMPERATURE });

    for (const [at, folder] of folders.entries()) {
      const [source, file] = [
        await openFolder(join(folder, 'adapter'), true, quiet),
        join(folder, 'rounded.safetensors'),
      ];
      const lora = { ...source.adapter.settings, quantize: 'nf4' };
      const rounded = tensorsIn(blueprintOf(source.config).parameters.filter(({ quantizable }) => quantizable));
      const namesOf = (tensors) => tensors.map(({ name }) => name).sort();
      assert.deepEqual(namesOf(rounded), namesOf(tensorsOf(file)));
      const [ours, theirs] = [await asAdapted(source.adapter.base, lora).openWeights(), openSafetensors([file])].map(
        bufferedReader,
      );
      for (const tensor of rounded) assert.deepEqual(ours(tensor), theirs(tensor), tensor.name);

      for (const precision of ['float32', 'mixed']) {
        const model = await LocalModel.load(source, new CpuDevice(precision), LIMITS, { lora });
        await assertAgreesWithPeer(
          t,
          model,
          { gradients: join(folder, 'gradients'), logProbs: answers[at] },
          precision,
        );
        await assertSamplerIsExact(model);
      }
    }
  },
);
