// Every family's exports, in transformers, PEFT and llama.cpp.
import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { FAMILIES } from '../../dist/families/catalog.js';
import { randomFolder } from '../support/families.js';
import { FAMILY_CASES, savedByPeer } from '../support/family-cases.js';
import { needsPeers } from '../support/needs.js';
import { assertClose } from '../support/numbers.js';
import { askPeer } from '../support/pipelines.js';
import { engine, scoresOf, trainOn } from '../train/scorer/support.js';
import {
  checkInPython,
  checkLeads,
  exported,
  greedyReply,
  LLAMA_CONTEXT,
  needsLlama,
  startLlamaCpp,
} from './support.js';

test('transformers loads each family merged, and PEFT its adapter', needsPeers(), async (t) => {
  const cases = Object.keys(FAMILY_CASES).flatMap((name) => {
    const { model, adapter } = savedByPeer(name);
    return [
      { name: `${name}, merged`, subject: adapter.folder },
      { name: `${name}, adapter`, subject: adapter.folder, base: model.folder },
    ];
  });
  await checkInPython(t, cases);
});

test('transformers scores as rlr does with each reward model that it has a class for', needsPeers(), async () => {
  const rows = [{ prompt: 'The sky is', chosen: ' blue.', rejected: ' made of cheese.' }];
  const families = new Map(Object.values(FAMILY_CASES).map(({ config }) => [config.model_type, config]));
  const cases = [];
  for (const { name, classes } of FAMILIES.filter((family) => families.has(family.name))) {
    const model = randomFolder({ ...families.get(name), pad_token_id: 0 });
    const { run } = await trainOn(rows, { model, type: 'reward-model', scorer: { init_std: 0.2 } });
    if (!classes.sequenceClassifier) {
      await assert.rejects(exported(run, engine), new RegExp(`no sequence classifier for ${name} models`));
      continue;
    }
    const folder = await exported(run, engine);
    const [{ value }] = await scoresOf({ source: folder }, [{ prompt: rows[0].prompt, text: rows[0].chosen }]);
    cases.push({ name, value, folder, ids: [...Buffer.from('The sky is blue.'), 256] });
  }
  const { scores } = askPeer('load_export.py', { models: [], values: [], scorers: cases });
  // Outside training, products are in 16 bits.
  cases.forEach(({ name, value }, at) => assertClose([value], [scores[at]], 0.05, name));
});

const UNWINDOWED = { sliding_window: 4096 };
/** Why llama.cpp cannot run a case, then changes that it can run. The cases that are not here go as they are. */
const REFUSED = {
  mistral: ['a sliding window', UNWINDOWED],
  ministral: ['a sliding window', UNWINDOWED],
  olmo2: ['attention_bias', { attention_bias: false, tie_word_embeddings: true }],
  olmo3: ['two values of rope_theta', { rope_theta: 500_000 }],
  phi3: ['a sliding window', UNWINDOWED],
  qwen3: ['a sliding window', UNWINDOWED],
  smollm3: ['a sliding window', { ...UNWINDOWED, num_hidden_layers: 4, no_rope_layer_interval: 4 }],
  'qwen3_moe with dense layers': ['a sliding window'],
  'lfm2-biased': ['conv_bias', { conv_bias: false }],
  qwen3_5_moe: ['attention_bias', { attention_bias: false, linear_value_head_dim: 12 }],
  qwen3_5: ['attention_bias', { attention_bias: false, linear_value_head_dim: 12 }],
  'qwen3_5 with four layers': ['attention_bias', { attention_bias: false, linear_value_head_dim: 12 }],
};

async function checkGguf(t, name, changes) {
  const folder = randomFolder({ ...FAMILY_CASES[name].config, ...changes });
  const { ask } = await startLlamaCpp(t, join(await exported(folder, { gguf: true }), 'model.gguf'));
  // llama.cpp looks GELU up in a float16 table.
  await checkLeads(t, ask, await greedyReply(folder, LLAMA_CONTEXT), name === 'gemma3' ? 5e-3 : 2e-4);
}

for (const [name, { config }] of Object.entries(FAMILY_CASES).filter(([, { config }]) => !config.text_config)) {
  const [reason, changes] = REFUSED[name] ?? [undefined, {}];
  if (reason) {
    test(`${name}: GGUF is refused, before any weight is read`, async () => {
      const folder = randomFolder(config);
      rmSync(join(folder, 'model.safetensors'));
      await assert.rejects(exported(folder, { gguf: true }), new RegExp(`llama.cpp cannot run .* with ${reason}\\.`));
    });
  }
  if (changes) test(`${name}: llama.cpp computes what rlr does`, needsLlama(), (t) => checkGguf(t, name, changes));
}

if (FAMILY_CASES.phi3)
  test('so it does with the short factors of LongRoPE', needsLlama(), (t) =>
    checkGguf(t, 'phi3', { ...UNWINDOWED, original_max_position_embeddings: 256, max_position_embeddings: 512 }),
  );
