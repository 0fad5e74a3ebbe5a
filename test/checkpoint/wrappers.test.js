// Multimodal checkpoints, and adapters of the embedding and the head, as people have them on disk.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { hashWeights } from '../../dist/checkpoint/identity.js';
import { openSafetensors, tensorsOf, writeSafetensors } from '../../dist/checkpoint/safetensors.js';
import { openFolder } from '../../dist/checkpoint/source.js';
import { blueprintOf } from '../../dist/families/catalog.js';
import { resolveLora } from '../../dist/nn/lora.js';
import { bufferedReader } from '../../dist/nn/parameters.js';
import { exported } from '../export/support.js';
import { adapterFolder, familyFolder, randomFolder, TINY_CONFIG } from '../support/families.js';
import { quiet } from '../support/models.js';

const TEXT = { ...TINY_CONFIG, model_type: 'mistral', sliding_window: null };
const open = (folder) => openFolder(folder, true, quiet);
const hashOf = async (folder) => (await hashWeights(await open(folder))).digest('hex');

function tensorsIn(file) {
  const valuesOf = bufferedReader(openSafetensors([file]));
  return tensorsOf(file).map((tensor) => ({ ...tensor, values: valuesOf(tensor).slice() }));
}

function rewrite(file, change) {
  const tensors = change(tensorsIn(file));
  return writeSafetensors(file, tensors, tensors);
}

function wrapped(outer = {}, text = TEXT) {
  const folder = randomFolder(text);
  writeFileSync(join(folder, 'config.json'), JSON.stringify({ model_type: 'mistral3', text_config: TEXT, ...outer }));
  return folder;
}

test("whole floats stay floats in the text model's export, since transformers refuses an int for some", async () => {
  const folder = wrapped();
  const [file, floats] = [join(folder, 'config.json'), '"limit": [0.0, -1e+16, 2, 0.5, "1.0 \\" 2.0"],'];
  writeFileSync(file, readFileSync(file, 'utf8').replace('"text_config":{', `$&${floats}`));
  const text = readFileSync(join(await exported(folder), 'config.json'), 'utf8');
  assert.ok(text.replace(/\s/g, '').includes(floats.replace(/\s/g, '')), text);
});

test('the text model is found under each prefix that checkpoints have, whatever lies beside it', async () => {
  const wanted = await hashOf(randomFolder(TEXT));
  for (const [trunk, head] of [
    ['language_model.model.', 'language_model.lm_head'],
    ['model.language_model.', 'lm_head'],
    ['language_model.', 'language_model.lm_head'],
  ]) {
    const folder = wrapped();
    await rewrite(join(folder, 'model.safetensors'), (tensors) => [
      ...tensors.map((one) => ({ ...one, name: one.name.replace(/^model\./, trunk).replace('lm_head', head) })),
      ...['vision_tower.norm.weight', 'mtp.norm.weight'].map((name) => ({ ...tensors[1], name })),
    ]);
    assert.equal(await hashOf(folder), wanted, trunk);
  }
});

test("the outer config's tying, end tokens and quantization count, and so does the processor's template", async () => {
  const folder = wrapped({ tie_word_embeddings: true, eos_token_id: [7] }, { ...TEXT, tie_word_embeddings: true });
  writeFileSync(join(folder, 'chat_template.json'), JSON.stringify({ chat_template: '<{{ messages[0].content }}>' }));
  const { config, tokenizer, files } = await open(folder);
  assert.deepEqual([config.tiedHead, tokenizer.stopIds, tokenizer.renderPrompt('Hi')], [true, [256, 7], '<Hi>']);
  assert.deepEqual(JSON.parse(files['config.json']).architectures, ['MistralForCausalLM']);
  await assert.rejects(open(wrapped({ quantization_config: { quant_method: 'fp8' } })), /quantization_config/);
});

test('a special token that the model has no row for is plain text, unless the template writes it', async () => {
  const folder = familyFolder('qwen2');
  const config = JSON.parse(readFileSync(join(folder, 'tokenizer_config.json'), 'utf8'));
  const spare = { ...config, added_tokens_decoder: { 257: { content: '<image>', special: true } } };
  writeFileSync(join(folder, 'tokenizer_config.json'), JSON.stringify(spare));
  assert.deepEqual((await open(folder)).tokenizer.encode('<image>'), [...Buffer.from('<image>')]);
  writeFileSync(join(folder, 'chat_template.jinja'), '<image>{{ messages[0].content }}');
  await assert.rejects(open(folder), /has 258 ids, but its vocab_size is 257/);
});

test('all-linear is the projections, and other targets add to it', async () => {
  const blueprint = blueprintOf((await open(familyFolder('qwen2'))).config);
  const modulesOf = (targets) => resolveLora({ targets }, blueprint).modules;
  assert.deepEqual(modulesOf(['lm_head', 'all-linear', 'embed_tokens']), [
    'model.embed_tokens',
    ...modulesOf(),
    'lm_head',
  ]);
});

test("PEFT's copy of the embedding beside an adapter must be the base's", async () => {
  const base = familyFolder('qwen2');
  const [table] = tensorsIn(join(base, 'model.safetensors'));
  const withCopy = async (values) => {
    const folder = adapterFolder('qwen2', { target_modules: ['lm_head'] }, base);
    const copy = { ...table, name: 'base_model.model.lm_head.base_layer.weight', values };
    await rewrite(join(folder, 'adapter_model.safetensors'), (tensors) => [...tensors, copy]);
    return hashOf(folder);
  };
  assert.equal(
    await withCopy(table.values),
    await hashOf(adapterFolder('qwen2', { target_modules: ['lm_head'] }, base)),
  );
  await assert.rejects(withCopy(table.values.with(5, 1)), /holds a model.embed_tokens.weight that is not its base's/);
});
