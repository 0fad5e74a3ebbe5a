// `rlr export`, checked by loading its results back into rlr.
import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { parse } from 'yaml';
import { narrow } from '../../dist/export/dtypes.js';
import { redact } from '../../dist/export/redact.js';
import { evaluate, exportModel, train } from '../../dist/index.js';
import { BYTE_TOKENIZER_FILES } from '../../dist/model/byte-tokenizer.js';
import { tryLock } from '../../dist/util/lock.js';
import { adapterFolder, FAMILIES, familyFolder } from '../support/families.js';
import { quiet } from '../support/models.js';
import { TINY, workspace } from '../support/cli.js';
import { assertClose } from '../support/numbers.js';
import { scratch } from '../support/scratch.js';
import { greedyReply, newPath } from './support.js';

const BENCH = '<b>|sums.jsonl';
const space = workspace({ ...TINY, [BENCH]: TINY['held.jsonl'] });
const { store } = space;
process.env.RLR_CACHE = space.environment.RLR_CACHE;
const trained = (name, ...set) => train({ recipe: join(space.folder, 'tiny.yaml'), store, name, set, threads: 1 });

const SYSTEM = '```\n# <script>';
const full = await trained(
  'full',
  'train.checkpoint_every=3',
  `eval.bench=["${join(space.folder, BENCH)}"]`,
  `dataset.system=${JSON.stringify(SYSTEM)}`,
);
const lora = await trained('lora', 'lora.rank=2', 'train.lr=0.02');
const exported = (subject, options) => exportModel({ store, subject, out: newPath(), ...options });
const hashOf = async (subject) =>
  (await evaluate({ store, subject, bench: [join(space.folder, 'sums.jsonl')], limit: 1, maxTokens: 1, threads: 1 }))
    .weights_sha256;

test('an export holds exactly the trained weights, of the latest step or another', async () => {
  const result = await space.json('export', 'full', '--out', 'latest');
  assert.deepEqual([result.run, result.step, result.format, result.rounding_error], ['full', 6, 'huggingface', 0]);
  assert.deepEqual([result.weights_sha256, await hashOf(result.out)], Array(2).fill(full.weights_sha256));
  assert.deepEqual(
    result.files.map(({ path }) => path),
    readdirSync(result.out)
      .sort()
      .map((name) => join(result.out, name)),
  );
  assert.equal(existsSync(join(result.out, 'optimizer.safetensors')), false);

  const earlier = await hashOf(join(store, 'full/step-000003'));
  assert.notEqual(earlier, full.weights_sha256);
  assert.equal(await hashOf((await exported('full@3')).out), earlier);
  assert.equal((await exported('full', { step: 3 })).weights_sha256, earlier);
  await assert.rejects(exported('full@4'), /no checkpoint at step 4. Choose from the steps 3, 6/);
});

test('an adapter exports with its base, or merged, and neither behaves like the base', async () => {
  const { out } = await exported('lora', { adapter: true });
  assert.equal(await hashOf(out), lora.weights_sha256);
  const [apart, merged, base] = [out, (await exported('lora')).out, join(out, 'base')];
  const expected = (await greedyReply(apart)).logProbs;
  assertClose((await greedyReply(merged)).logProbs, expected, 1e-5);
  assert.ok((await greedyReply(base)).logProbs.some((value, at) => Math.abs(value - expected[at]) > 1e-3));
  await assert.rejects(exported('full', { adapter: true }), /"full" has no adapter/);
});

test('every family survives each dtype that holds its weights exactly', async () => {
  for (const family of Object.keys(FAMILIES)) {
    const folder = familyFolder(family);
    const original = await hashOf(folder);
    for (const dtype of ['bfloat16', 'float16'])
      assert.equal(await hashOf((await exported(folder, { dtype })).out), original, `${family} ${dtype}`);
  }
  const values = Float32Array.of(1 + 2 ** -8, 1 + 3 * 2 ** -8, -(2 ** -25), 3 * 2 ** -25);
  assert.deepEqual([...narrow(values, 'bfloat16', 'w')].slice(0, 2), [0x3f80, 0x3f82]);
  assert.deepEqual([...narrow(values, 'float16', 'w')].slice(2), [0x8000, 0x0002]);
  assert.throws(() => narrow(Float32Array.of(65520), 'float16', 'w'), /w holds 65520, which float16 cannot/);
});

test('rounding that swallows the update is measured and warned of', async () => {
  const warnings = [];
  const reporter = { ...quiet.reporter, warn: (message) => warnings.push(message) };
  const errorAt = async (alpha) =>
    (await exported(adapterFolder('qwen2', { lora_alpha: alpha }), { dtype: 'bfloat16', reporter })).rounding_error;
  assert.ok((await errorAt(3)) < 0.02);
  assert.deepEqual(warnings, []);
  assertClose(await errorAt(3e-4), 1, 0.05);
  assert.match(warnings[0], /Rounding to bfloat16 moved the weights \d+% as far as training did/);
});

test('the card gives recipe and scores, keeps text as text, and names nothing of this machine', async () => {
  const card = readFileSync(join((await exported('full')).out, 'README.md'), 'utf8');
  assert.deepEqual(parse(card.split('---\n')[1]).tags, ['rlr', 'sft', 'reinforcement-learning']);
  for (const { step, accuracy } of full.evals)
    assert.ok(card.includes(`| \\<b\\>\\|sums.jsonl | ${step} | ${accuracy.toFixed(3)} |`), card);
  const recipe = parse(/^````yaml\n(.*)\n````$/ms.exec(card)[1]);
  assert.deepEqual([recipe.dataset, recipe.train.lr], [{ source: 'sums.jsonl', system: SYSTEM }, 1e-3]);
  assert.equal(card.includes(dirname(space.folder)), false);

  process.env.JUDGE_API_KEY = 'from-the-environment';
  const kept = { system: '/no_think', max_tokens: 8, source: 'hf://datasets/a/b/c.jsonl', pattern: '1/2/3' };
  const secret = { url: 'http://10.0.0.1/x?k=1', headers: { a: 'b' }, api_key: 'k', note: 'from-the-environment' };
  assert.deepEqual(redact({ ...kept, ...secret, file: '/home/ann/r.py:f', text: 'see /srv/ann/notes.txt' }), {
    ...kept,
    ...Object.fromEntries(Object.keys(secret).map((key) => [key, '(hidden)'])),
    file: 'r.py:f',
    text: 'see notes.txt',
  });
});

test("the user's files are never replaced, and an export that stops or was killed leaves nothing", async () => {
  const folder = scratch({ 'taken/notes.txt': 'mine', 'model.gguf': 'mine' });
  for (const name of ['taken', 'taken/notes.txt', 'model.gguf'])
    await assert.rejects(exported('full', { out: join(folder, name) }), {
      name: 'UserError',
      message: /already exists/,
    });
  await assert.rejects(exported('full', { out: join(folder, 'model.gguf/inside') }), { name: 'UserError' });

  const during = (action) => ({ ...quiet.reporter, start: () => ({ update: action, finish() {} }) });
  const controller = new AbortController();
  const stopping = { out: join(folder, 'new'), signal: controller.signal, reporter: during(() => controller.abort()) };
  await assert.rejects(exported('full', stopping), { name: 'Interrupted' });
  const late = join(folder, 'late.gguf');
  await assert.rejects(exported('full', { out: late, reporter: during(() => writeFileSync(late, 'mine')) }), /exists/);
  assert.equal(readFileSync(late, 'utf8'), 'mine');

  const [killed, live] = ['.rlr-export-killed', '.rlr-export-live'].map((name) => {
    mkdirSync(join(folder, name, 'files'), { recursive: true });
    return tryLock(join(folder, name, 'lock'));
  });
  killed.release();
  await exported('full', { out: join(folder, 'new.gguf') });
  live.release();
  assert.deepEqual(readdirSync(folder).sort(), ['.rlr-export-live', 'late.gguf', 'model.gguf', 'new.gguf', 'taken']);
  assert.equal(readFileSync(join(folder, 'new.gguf'), 'latin1').slice(0, 8), 'GGUF\x03\0\0\0');
  assert.equal(await hashOf((await exported('full', { out: scratch() })).out), full.weights_sha256);
});

test('a damaged checkpoint, and a tokenizer that GGUF cannot express, are refused', async () => {
  const weights = join((await trained('damaged', 'train.steps=1')).checkpoint, 'model.safetensors');
  writeFileSync(weights, readFileSync(weights).fill(0, 10_000, 10_004));
  await assert.rejects(
    exported('damaged'),
    /step-000001.model.safetensors: its weights are not the ones that were saved/,
  );

  const folder = familyFolder('qwen2');
  const lowering = { ...JSON.parse(BYTE_TOKENIZER_FILES['tokenizer.json']), normalizer: { type: 'Lowercase' } };
  writeFileSync(join(folder, 'tokenizer.json'), JSON.stringify(lowering));
  await assert.rejects(
    exported(folder, { gguf: true }),
    /cannot express this model's tokenizer \(Lowercase, ByteLevel\)/,
  );
});

test('GGUF refuses a sliding window, unless the whole context fits in it', async () => {
  const sliding = (family, window) =>
    familyFolder(family, { use_sliding_window: true, max_window_layers: 1, sliding_window: window });
  for (const family of ['qwen2', 'qwen3']) {
    const message = `llama.cpp cannot run a ${family} model with a sliding window. Export it without --gguf.`;
    await assert.rejects(exported(sliding(family, 127), { gguf: true }), { message });
    await assert.doesNotReject(exported(sliding(family, 128), { gguf: true }));
  }
});
