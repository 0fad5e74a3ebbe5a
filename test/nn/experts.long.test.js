// Forced routes, adapters on experts and fused checkpoints, against transformers and PEFT. One Python answers all.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { before, describe, test } from 'node:test';
import { tensorsOf as tensorsInFile } from '../../dist/checkpoint/safetensors.js';
import { openFolder } from '../../dist/checkpoint/source.js';
import { CpuDevice } from '../../dist/device/cpu/cpu-device.js';
import { blueprintOf, parseConfig } from '../../dist/families/catalog.js';
import { BYTE_TOKENIZER_FILES } from '../../dist/model/byte-tokenizer.js';
import { resolveLora } from '../../dist/nn/lora.js';
import { randomFolder } from '../support/families.js';
import { coefficients, gradientsOf, quiet } from '../support/models.js';
import { needsPeers, peerPython, root } from '../support/needs.js';
import { assertClose, relativeError } from '../support/numbers.js';
import { scratch } from '../support/scratch.js';
import { EXPERTS_CONFIG, load, logProbsOf, READOUT, sampleTraced, takeLargeStep, unrouted } from './experts-support.js';

const MIXED_LAYERS = { ...EXPERTS_CONFIG, mlp_only_layers: [0] };
const ADAPTERS = [
  [EXPERTS_CONFIG, undefined],
  [EXPERTS_CONFIG, ['all-linear']],
  [EXPERTS_CONFIG, ['layers.0.self_attn.q_proj', 'down_proj']],
  [MIXED_LAYERS, undefined],
  [MIXED_LAYERS, ['all-linear']],
];

describe('experts, beside transformers and PEFT', needsPeers(), () => {
  const [device, earlier] = [new CpuDevice('float32'), randomFolder(EXPERTS_CONFIG)];
  let policy, sequences, adapters, folder, result;

  async function stepped(model) {
    const saved = scratch();
    await takeLargeStep(model, sequences);
    await model.save(saved);
    return saved;
  }

  before(async () => {
    policy = await load(earlier, device);
    sequences = await sampleTraced(policy);
    adapters = [];
    for (const [config, targets] of ADAPTERS) {
      const [base, lora] = [
        randomFolder(config),
        resolveLora({ targets, rank: 3 }, blueprintOf(parseConfig(config, '', 'config.json'))),
      ];
      const model = await load(base, device, { lora });
      await takeLargeStep(model, sequences);
      adapters.push({ base, saved: await stepped(model), logProbs: await logProbsOf(model, unrouted(sequences)) });
    }
    const request = {
      ...{ ...READOUT, earlier, later: await stepped(policy), files: BYTE_TOKENIZER_FILES },
      adapters: adapters.map(({ base, saved }) => [base, saved]),
      sequences: unrouted(sequences).map((sequence, index) => ({
        ...sequence,
        coefficients: sequence.tokens.map((_, token) => coefficients(index, token)),
      })),
    };
    folder = scratch({ 'request.json': JSON.stringify(request) });
    const env = { ...process.env, OMP_NUM_THREADS: '1' };
    execFileSync(peerPython, [join(root, 'test/peers/experts_peer.py'), folder], { stdio: 'pipe', env });
    result = JSON.parse(readFileSync(join(folder, 'result.json'), 'utf8'));
  });

  test('a trace gives the log-probabilities and gradients of forcing the old routes on the new routers', async () => {
    const [followed, own] = [await logProbsOf(policy, sequences), await logProbsOf(policy, unrouted(sequences))];
    assertClose(followed.flat(), result.forced.flat(), 1e-4);
    assert.ok(own.flat().some((value, at) => Math.abs(value - result.forced.flat()[at]) > 0.1));

    const found = await gradientsOf(policy, sequences, READOUT.temperature);
    const read = await (await openFolder(join(folder, 'gradients'), true, quiet)).openWeights();
    for await (const tensor of policy.tensors('value')) {
      const wanted = new Float32Array(tensor.values.length);
      read(tensor, wanted);
      assert.ok(relativeError(found.get(tensor.name), wanted) < 1e-4, tensor.name);
    }
  });

  test('PEFT and rlr both load its adapters with the same result, on experts or not', async () => {
    for (const [at, { saved, logProbs }] of adapters.entries()) {
      assertClose(logProbs.flat(), result.adapted[at].flat(), 1e-4, `adapter ${at} in PEFT`);
      assertClose(logProbs.flat(), (await logProbsOf(await load(saved, device), unrouted(sequences))).flat(), 1e-4);
    }
  });

  test('a checkpoint with fused experts holds the same model', async () => {
    const fused = join(folder, 'fused');
    assert.ok(tensorsInFile(join(fused, 'model.safetensors')).some(({ name }) => name.endsWith('.gate_up_proj')));
    const hashOf = async (saved) => (await load(saved, device)).weightsSha256();
    assert.equal(await hashOf(fused), await hashOf(earlier));
  });
});
