// Models from folders and from a hub on loopback: files, tokenizers, templates and stop ids.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, readlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import fc from 'fast-check';
import { CpuDevice } from '../../dist/device/cpu/cpu-device.js';
import { parseConfig } from '../../dist/families/catalog.js';
import { readVocabulary } from '../../dist/export/gguf/vocabulary.js';
import { LocalModel } from '../../dist/policy/local-model.js';
import { completionText } from '../../dist/model/completion-text.js';
import { openSafetensors, writeSafetensors } from '../../dist/checkpoint/safetensors.js';
import { openFolder, openModelSource } from '../../dist/checkpoint/source.js';
import { range } from '../../dist/util/collections.js';
import { UserError } from '../../dist/util/errors.js';
import { scratch } from '../support/scratch.js';
import { serve, skipPauses } from '../support/server.js';
import { FAMILIES } from '../support/families.js';
import { LIMITS, listTensors, quiet, SMALL, smallModel } from '../support/models.js';

const original = await smallModel({ shape: { ...SMALL, mlp: 1000 } });
const saved = scratch();
await original.save(saved);
const FILES = Object.fromEntries(readdirSync(saved).map((name) => [name, readFileSync(join(saved, name))]));
const load = (source) => LocalModel.load(source, new CpuDevice('float32'), LIMITS);

/** The saved model with some JSON files amended. */
function amended(changes, extra = {}) {
  const json = Object.entries(changes).map(([name, change]) => [
    name,
    JSON.stringify({ ...JSON.parse(FILES[name] ?? '{}'), ...change }, null, 1),
  ]);
  return scratch({ ...FILES, ...Object.fromEntries(json), ...extra });
}

function safetensorsFile(header, data) {
  const text = Buffer.from(JSON.stringify(header));
  const prefix = Buffer.alloc(8);
  prefix.writeBigUInt64LE(BigInt(text.length));
  return join(scratch({ file: Buffer.concat([prefix, text, data]) }), 'file');
}

test('a saved model loads to the same weights, whole or in shards', async () => {
  assert.equal(await (await load(await openFolder(saved, true))).weightsSha256(), await original.weightsSha256());
  const tensors = await listTensors(original, 'value');
  const index = { weight_map: Object.fromEntries(tensors.map(({ name }, at) => [name, `part-${at % 2}.safetensors`])) };
  const folder = scratch({
    'config.json': FILES['config.json'],
    'tokenizer.json': FILES['tokenizer.json'],
    'model.safetensors.index.json': JSON.stringify(index),
  });
  for (const part of [0, 1]) {
    const own = tensors.filter((_, at) => at % 2 === part);
    await writeSafetensors(join(folder, `part-${part}.safetensors`), own, own);
  }
  assert.equal(await (await load(await openFolder(folder, true))).weightsSha256(), await original.weightsSha256());
});

test('16-bit weights widen exactly', () => {
  for (const [dtype, bits] of [
    ['F16', [0x3c00, 0xc100, 0x0001, 0x7c00]],
    ['BF16', [0x3f80, 0xc020, 0x3380, 0x7f80]],
  ]) {
    const file = safetensorsFile(
      { w: { dtype, shape: [4], data_offsets: [0, 8] } },
      Buffer.from(Uint16Array.from(bits).buffer),
    );
    const values = new Float32Array(4);
    openSafetensors([file])({ name: 'w', shape: [4] }, values);
    assert.deepEqual([...values], [1, -2.5, 2 ** -24, Infinity]);
  }
});

test('a damaged safetensors file is read rightly or refused as a user error', () => {
  const field = (valid) => fc.oneof(fc.constant(valid), fc.jsonValue({ maxDepth: 1 }));
  const entries = fc.record({
    dtype: field('F32'),
    shape: field([2]),
    data_offsets: fc.oneof(field([0, 8]), fc.array(fc.integer({ min: -9, max: 20 }))),
  });
  const property = fc.property(entries, fc.integer({ min: 0, max: 8 }), (entry, bytes) => {
    const values = new Float32Array(2);
    try {
      openSafetensors([safetensorsFile({ w: entry }, Buffer.from(Float32Array.of(1, 2).buffer, 0, bytes))])(
        { name: 'w', shape: [2] },
        values,
      );
    } catch (error) {
      return error instanceof UserError;
    }
    return values[0] === 1 && values[1] === 2;
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test('a model that would be computed wrongly is refused, naming file and line', async () => {
  const refusals = [
    [{ model_type: 'mamba' }, /config\.json:5: unsupported architecture "mamba"\. The nearest/],
    [{ rope_scaling: { rope_type: 'dynamic' } }, /config\.json:\d+: the rotary scaling "dynamic"/],
    [{ rope_scaling: { rope_type: 'yarn' } }, /config\.json:\d+: "factor" must be a positive number/],
    [{ attention_bias: true }, /has no tensor model\.layers\.0\.self_attn\.q_proj\.bias/],
    [{ use_sliding_window: true }, /config\.json:\d+: models with "use_sliding_window": true/],
    [{ hidden_size: 'wide' }, /"hidden_size" must be a positive number/],
    [{ intermediate_size: 64 }, /model\.safetensors: .*gate_proj.weight has shape \[1000,48\].*implies \[64,48\]/],
    [{ num_hidden_layers: 3 }, /has no tensor model\.layers\.2/],
  ];
  for (const [change, message] of refusals) {
    await assert.rejects(async () => load(await openFolder(amended({ 'config.json': change }), true)), {
      name: 'UserError',
      message,
    });
  }
});

test("Qwen's sliding windows are read as transformers reads them", () => {
  const windowsOf = (change) => parseConfig({ ...FAMILIES.qwen2, ...change }, '', 'config.json').windows;
  const [on, types] = [{ use_sliding_window: true }, ['sliding_attention', 'full_attention']];
  assert.deepEqual(windowsOf({ ...on, max_window_layers: 0 }), [4096, 4096]);
  assert.deepEqual(windowsOf({ ...on, max_window_layers: 1, sliding_window: 5 }), [undefined, 5]);
  assert.deepEqual(windowsOf({ ...on, max_window_layers: 1, sliding_window: 5, layer_types: types }), [5, undefined]);
  for (const none of [
    on,
    { max_window_layers: 0, sliding_window: 5 },
    { ...on, max_window_layers: 0, sliding_window: null },
  ])
    assert.equal(windowsOf(none), undefined);
  for (const [change, message] of [
    [{ layer_types: types }, /needs "use_sliding_window": true/],
    [{ ...on, layer_types: types.slice(1) }, /for each of the 2 layers/],
    [{ ...on, layer_types: ['linear_attention', 'full_attention'] }, /for each of the 2 layers/],
    [{ ...on, max_window_layers: 'all' }, /"max_window_layers" must be a whole number/],
    [{ ...on, max_window_layers: 0, sliding_window: 0 }, /"sliding_window" must be a positive number/],
  ])
    assert.throws(() => windowsOf(change), { name: 'UserError', message });
});

const tokenizerJson = JSON.parse(FILES['tokenizer.json']);
const added = (id, content) => ({ ...tokenizerJson.added_tokens[0], id, content });
const CHAT_MODEL = {
  'config.json': { vocab_size: 270, eos_token_id: 256 },
  'generation_config.json': { eos_token_id: [258, 256], temperature: 0.01, top_k: 1 },
  'tokenizer_config.json': { bos_token: { content: '<s>' }, eos_token: '<|turn|>' },
  'tokenizer.json': {
    added_tokens: [...tokenizerJson.added_tokens, added(257, '<s>'), added(258, '<|tool|>'), added(259, '<|turn|>')],
    post_processor: {
      type: 'TemplateProcessing',
      single: [{ SpecialToken: { id: '<s>', type_id: 0 } }, { Sequence: { id: 'A', type_id: 0 } }],
      pair: [],
      special_tokens: { '<s>': { id: '<s>', ids: [257], tokens: ['<s>'] } },
    },
  },
};

test('every declared stop id is honoured, a prompt has exactly one BOS, and rewards see an opened <think>', async () => {
  const template = '{{ bos_token }}{% for m in messages %}{{ m.content }}{{ eos_token }}{% endfor %}<think>';
  const folder = amended(CHAT_MODEL, { 'chat_template.jinja': template });
  const [chat, plain] = [(await openFolder(folder, true)).tokenizer, (await openFolder(folder, false)).tokenizer];
  assert.deepEqual([chat.stopIds, chat.endId, chat.size], [[259, 258, 256], 259, 260]);
  assert.deepEqual(chat.encodePrompt('a'), [257, 97, 259, ...Buffer.from('<think>')]);
  assert.deepEqual(
    [plain.encodePrompt('a'), plain.encodePrompt('<s>a')],
    [
      [257, 97],
      [257, 97],
    ],
  );
  assert.equal(completionText(chat, chat.encodePrompt('a'), { tokens: [98, 258], finish: 'stop' }), '<think>b');
});

test('a token that only tokenizer_config.json lists is one token, also in GGUF', async () => {
  const declared = {
    added_tokens_decoder: { 259: { content: '<|turn|>', special: true }, 260: { content: '<think>', special: false } },
  };
  const source = await openFolder(amended({ ...CHAT_MODEL, 'tokenizer_config.json': declared }), true);
  const { tokenizer } = source;
  assert.deepEqual(
    [tokenizer.encode('a<think>'), tokenizer.decode([260, 259]), tokenizer.size],
    [[97, 260], '<think><|turn|>', 261],
  );
  assert.equal(readVocabulary(source, 'model', true, () => {}).metadata['tokenizer.ggml.tokens'][1][260], '<think>');
});

test("the head's padding rows are never sampled, and generation_config.json sets no sampling", async () => {
  const source = await openFolder(amended(CHAT_MODEL), false);
  // With equal logits, the 10 padding rows would be drawn about 70 times.
  const model = await load({ ...source, openWeights: () => (_, into) => into.fill(0) });
  const requests = range(100).map((seed) => ({ context: [1], maxTokens: 20, seed }));
  const replies = await model.generate(requests, { temperature: 1, topK: 0, topP: 1, ignoreStop: true });
  const ids = replies.flatMap(({ tokens }) => tokens);
  assert.deepEqual([Math.max(...ids), new Set(ids).size > 250], [259, true]);
  assert.equal(replies[0].logProbs[0], Math.fround(-Math.log(260)));
});

const COMMIT = 'c'.repeat(40);
const digest = (algorithm, content) => createHash(algorithm).update(content).digest('hex');

/** A hub that serves owner/model as the real one does: the weights by a redirect to another host. */
async function hub(t, tamper = (content) => content, overloadedAt = undefined) {
  const requests = [];
  const storage = await serve(t, (request, response) => {
    requests.push({ url: 'storage', token: request.headers.authorization });
    response.end(tamper(FILES['model.safetensors']));
  });
  const endpoint = await serve(t, ({ url, headers }, response) => {
    requests.push({ url, token: headers.authorization });
    const name = /^\/owner\/model\/resolve\/(?:main|c{40})\/(.+)$/.exec(url)?.[1];
    if (name && name === overloadedAt) return response.writeHead(429).end();
    if (!FILES[name]) return response.writeHead(name ? 404 : 401).end();
    const described = { 'x-repo-commit': COMMIT, etag: `"${digest('sha1', FILES[name])}"` };
    if (name !== 'model.safetensors') return response.writeHead(200, described).end(FILES[name]);
    response
      .writeHead(302, { ...described, 'x-linked-etag': `"${digest('sha256', FILES[name])}"`, location: storage })
      .end();
  });
  Object.assign(process.env, {
    HF_ENDPOINT: endpoint,
    HF_HUB_CACHE: scratch(),
    HF_TOKEN: 'secret',
    HF_HUB_OFFLINE: '0',
  });
  return { requests, home: join(process.env.HF_HUB_CACHE, 'models--owner--model') };
}

const fetchModel = async (source = 'owner/model', supervision = quiet) =>
  load(await openModelSource({ source, chat: true }, 1, supervision));

test('a hub model lands in the standard cache layout with progress shown, and then loads offline', async (t) => {
  const { requests, home } = await hub(t);
  const shown = [];
  const reporter = {
    ...quiet.reporter,
    start: (label, total) => ({ update: (done) => shown.push([label, done / total]), finish() {} }),
  };
  const twice = await Promise.all([0, 1].map(() => fetchModel('owner/model', { reporter })));
  assert.deepEqual(
    await Promise.all(twice.map((model) => model.weightsSha256())),
    Array(2).fill(await original.weightsSha256()),
  );
  assert.deepEqual(shown.at(-1), ['model.safetensors', 1]);
  assert.equal(readFileSync(join(home, 'refs/main'), 'utf8'), COMMIT);
  assert.equal(
    readlinkSync(join(home, 'snapshots', COMMIT, 'model.safetensors')),
    `../../blobs/${digest('sha256', FILES['model.safetensors'])}`,
  );
  assert.ok(requests.every(({ url, token }) => token === (url === 'storage' ? undefined : 'Bearer secret')));

  const asked = requests.length;
  process.env.HF_HUB_OFFLINE = '1';
  assert.equal(await (await fetchModel()).weightsSha256(), await original.weightsSha256());
  await assert.rejects(fetchModel('owner/other'), /"owner\/other" is not a folder and not in .* HF_HUB_OFFLINE is set/);
  assert.equal(requests.length, asked);
});

test('a corrupted download leaves no file, and an unknown model says what to check', async (t) => {
  const { home } = await hub(t, (content) => content.subarray(1));
  await assert.rejects(fetchModel(), /Could not download owner\/model\/model.safetensors: its sha256 is/);
  assert.deepEqual(
    readdirSync(join(home, 'blobs')).filter((name) => name.length !== 40),
    [],
  );
  await assert.rejects(fetchModel('owner/modle'), { name: 'UserError', message: /no such model.*HF_TOKEN/ });
});

test('a hub that fails halfway is an error, not a model without its chat template', async (t) => {
  skipPauses(t);
  await hub(t, undefined, 'tokenizer_config.json');
  await assert.rejects(fetchModel(), /Could not fetch owner\/model\/tokenizer_config.json: .*HTTP 429/);
});

test('a shard index cannot name a file outside the model', async () => {
  const folder = scratch({
    'inner/config.json': FILES['config.json'],
    'inner/tokenizer.json': FILES['tokenizer.json'],
    'outside.safetensors': FILES['model.safetensors'],
  });
  writeFileSync(
    join(folder, 'inner/model.safetensors.index.json'),
    JSON.stringify({ weight_map: { w: '../outside.safetensors' } }),
  );
  await assert.rejects(
    async () => load(await openFolder(join(folder, 'inner'), true)),
    /names the shard "..\/outside.safetensors"/,
  );
});
