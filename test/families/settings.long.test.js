// The rotary scalings and the families' defaults, against transformers.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { test } from 'node:test';
import { openFolder } from '../../dist/checkpoint/source.js';
import { CpuDevice } from '../../dist/device/cpu/cpu-device.js';
import { parseConfig } from '../../dist/families/catalog.js';
import { extendContext } from '../../dist/families/rope.js';
import { LocalModel } from '../../dist/policy/local-model.js';
import { familyFolder, randomFolder } from '../support/families.js';
import { LIMITS, quiet } from '../support/models.js';
import { needsPeers, peerPython, root } from '../support/needs.js';
import { assertClose } from '../support/numbers.js';
import cases from './cases/phi3.js';

const TYPES = ['smollm3', 'mistral', 'ministral', 'ministral3', 'phi3', 'olmo2', 'olmo3', 'granite', 'gemma3_text'];
const python = (...args) => JSON.parse(execFileSync(peerPython, args, { stdio: 'pipe' }));

test("a config that gives only its family has transformers' defaults", needsPeers(), () => {
  const script = `import json, sys, transformers
print(json.dumps([transformers.AutoConfig.for_model(name).to_dict() for name in sys.argv[1:]]))`;
  const read = (json) => parseConfig(json, '', 'config.json');
  for (const [at, full] of python('-c', script, ...TYPES).entries())
    assert.deepEqual(read({ model_type: TYPES[at] }), read(full));
});

test(
  'each scaling agrees with transformers, and LongRoPE on both sides of its original context',
  needsPeers(),
  async () => {
    const ids = [...Buffer.from('What is twelve plus thirty, and why?')];
    const phi = (original, changes) =>
      randomFolder({
        ...cases.phi3.config,
        original_max_position_embeddings: original,
        rope_scaling: { ...cases.phi3.config.rope_scaling, ...changes },
      });
    const yarn = { type: 'yarn', factor: 4, original_max_position_embeddings: 16 };
    const folders = [
      phi(ids.length),
      phi(ids.length - 1),
      phi(8, { type: 'su', factor: 3 }),
      familyFolder('qwen2', { rope_scaling: yarn, max_position_embeddings: 16 }),
      familyFolder('qwen3', { rope_parameters: { ...yarn, factor: null, beta_fast: 1 } }),
      familyFolder('llama-biased', { rope_scaling: { type: 'linear', factor: 2.5 } }),
    ];
    const theirs = python(join(root, 'test/peers/log_probs.py'), JSON.stringify(ids), ...folders);
    for (const [at, folder] of folders.entries()) {
      const source = await openFolder(folder, true, quiet);
      extendContext(source.config, ids.length);
      const model = await LocalModel.load(source, new CpuDevice('float32'), LIMITS);
      assert.ok(model.contextLength >= ids.length);
      const [{ logProbs }] = await model.score([{ context: ids.slice(0, 1), tokens: ids.slice(1) }], {
        temperature: 1,
      });
      assertClose([...logProbs], theirs[at], 1e-4, `case ${at}`);
    }
  },
);
