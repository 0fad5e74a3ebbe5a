// What a config.json or an adapter_config.json says is either computed as transformers and PEFT do, or refused.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { openSafetensors, tensorsOf, writeSafetensors } from '../../dist/checkpoint/safetensors.js';
import { openFolder } from '../../dist/checkpoint/source.js';
import { CpuDevice } from '../../dist/device/cpu/cpu-device.js';
import { weightsSha256 } from '../../dist/export/checks.js';
import { parseConfig } from '../../dist/families/catalog.js';
import { exportModel } from '../../dist/index.js';
import { bufferedReader } from '../../dist/nn/parameters.js';
import { LocalModel } from '../../dist/policy/local-model.js';
import { needsPeers, peerPython, root } from '../support/needs.js';
import { assertClose } from '../support/numbers.js';
import { scratch } from '../support/scratch.js';
import { adapterFolder, FAMILIES, familyFolder } from '../support/families.js';
import { LIMITS, quiet } from '../support/models.js';

const open = (folder) => openFolder(folder, true, quiet);
const hashOf = async (folder) => weightsSha256(await open(folder));
const load = async (folder) => LocalModel.load(await open(folder), new CpuDevice('float32'), LIMITS);
const configOf = (family, changes) => parseConfig({ ...FAMILIES[family], ...changes }, '', 'config.json');

/** The weights of `family` with a head of their own, under a config with `changes`. */
function withHead(family, changes, from = familyFolder(family, { tie_word_embeddings: false })) {
  writeFileSync(join(from, 'config.json'), JSON.stringify({ ...FAMILIES[family], ...changes }));
  return from;
}

async function copiesOf(folder) {
  const [saved, out] = [scratch(), join(scratch(), 'out')];
  await (await load(folder)).save(saved);
  await exportModel({ subject: folder, out, store: scratch() });
  return [saved, out];
}

test('a head that differs from the embedding is kept although they are said to be tied, also when saved', async () => {
  for (const family of ['qwen2', 'gpt2']) {
    const folder = withHead(family, { tie_word_embeddings: true });
    const untied = await hashOf(withHead(family, { tie_word_embeddings: false }));
    const copies = await copiesOf(folder);
    for (const one of [folder, ...copies]) assert.equal(await hashOf(one), untied);
    for (const one of copies)
      assert.equal(JSON.parse(readFileSync(join(one, 'config.json'))).tie_word_embeddings, false);
  }
});

test("a tied pair may be stored twice, or under the head's name", async () => {
  const expected = await hashOf(familyFolder('qwen2'));
  for (const first of [0, 1]) {
    const folder = familyFolder('qwen2');
    const file = join(folder, 'model.safetensors');
    const valuesOf = bufferedReader(openSafetensors([file]));
    const all = tensorsOf(file).map((tensor) => ({ ...tensor, values: valuesOf(tensor).slice() }));
    const tensors = [...all.slice(first), { ...all[0], name: 'lm_head.weight' }];
    await writeSafetensors(file, tensors, tensors);
    assert.equal(await hashOf(folder), expected);
  }
});

test('keys that would change the arithmetic are refused by name', async () => {
  const everywhere = [
    { is_causal: false },
    { per_layer_config: { 0: { rms_norm_eps: 1 } } },
    { transformers_weights: 'other.safetensors' },
    { attention_chunk_size: 8 },
    { tie_word_embeddings: 'yes' },
    { layer_types: ['chunked_attention', 'full_attention'] },
  ];
  for (const [family, change] of [
    ...Object.keys(FAMILIES).flatMap((family) => everywhere.map((change) => [family, change])),
    ['qwen3', { rope_parameters: { full_attention: { rope_theta: 5 } } }],
    ['llama3', { sliding_window: 8 }],
    ['gpt2', { sliding_window: 8 }],
    ['llama3', { mlp_bias: 1 }],
  ])
    assert.throws(() => configOf(family, change), { name: 'UserError', message: RegExp(`"${Object.keys(change)}"`) });
  assert.deepEqual(configOf('llama3', { is_causal: true, sliding_window: null }), configOf('llama3'));

  for (const change of [
    { use_qalora: true },
    { arrow_config: { top_k: 1 } },
    { kasa_config: { beta: 1 } },
    { exclude_modules: ['q_proj'] },
    { layers_to_transform: 0 },
    { target_modules: '.*q_proj' },
  ])
    await assert.rejects(open(adapterFolder('qwen2', change)), RegExp(`"${Object.keys(change)}"`));
  await open(adapterFolder('qwen2', { qalora_group_size: 16, loftq_config: {}, target_modules: '.*_proj' }));
});

const OVERRIDES = [
  ['gpt2', { num_attention_heads: 2 }, ({ heads }) => heads, 2],
  ['llama3', { original_max_position_embeddings: 16 }, ({ rope }) => rope.scaling.originalContext, 16],
  ['qwen2', { rope_scaling: {}, rope_parameters: { rope_theta: 7 } }, ({ rope }) => rope.base, 7],
  ['qwen3', { max_position_embeddings: undefined }, ({ contextLength }) => contextLength, 32_768],
  ['qwen3', { pad_token_id: -1 }, ({ padId }) => padId, 256],
];

test('where keys overlap or are left out, the value is that of transformers', () => {
  for (const [family, changes, read, expected] of OVERRIDES) assert.equal(read(configOf(family, changes)), expected);
});

test("an adapter beside a config.json goes on the base that it names, with that base's config", async () => {
  const [adapter, other] = [adapterFolder('qwen2'), familyFolder('qwen2', { rope_theta: 5 })];
  const expected = await hashOf(adapter);
  cpSync(other, adapter, { recursive: true });
  assert.equal(await hashOf(adapter), expected);
  assert.equal(JSON.parse((await open(adapter)).files['config.json']).rope_theta, 1000);
  rmSync(join(adapter, 'adapter_model.safetensors'));
  assert.equal(await hashOf(adapter), await hashOf(other));
});

test('transformers and PEFT compute the same from such models, and from their exports', needsPeers(), async () => {
  const heads = ['qwen2', 'gpt2'].map((family) => withHead(family, { tie_word_embeddings: true }));
  const out = join(scratch(), 'out');
  await exportModel({ subject: adapterFolder('qwen2', {}, heads[0]), adapter: true, out, store: scratch() });
  const overridden = OVERRIDES.map(([family, changes]) => familyFolder(family, changes));
  const folders = [...heads, ...(await copiesOf(heads[0])), ...(await copiesOf(heads[1])), out, ...overridden];
  const ids = [...Buffer.from('What is twelve plus thirty, and why?')];
  const script = join(root, 'test/peers/log_probs.py');
  const theirs = JSON.parse(execFileSync(peerPython, [script, JSON.stringify(ids), ...folders], { stdio: 'pipe' }));
  for (const [at, folder] of folders.entries()) {
    const sequence = { context: ids.slice(0, 1), tokens: ids.slice(1) };
    const [{ logProbs }] = await (await load(folder)).score([sequence], { temperature: 1 });
    assertClose([...logProbs], theirs[at], 1e-4, `case ${at}`);
  }
});
