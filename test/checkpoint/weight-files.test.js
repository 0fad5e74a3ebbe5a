// Weight files are checked however they are named, and an adapter is held to its base, wherever that has gone.
import assert from 'node:assert/strict';
import { cpSync, existsSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { baseFoldersOf } from '../../dist/checkpoint/base-folders.js';
import { isIntact, setAsideIfDamaged, verifyTensorFiles } from '../../dist/checkpoint/damage.js';
import { openFolder } from '../../dist/checkpoint/source.js';
import { CpuDevice } from '../../dist/device/cpu/cpu-device.js';
import { dryRun, exportModel, importStores, resume, train } from '../../dist/index.js';
import { LocalModel } from '../../dist/policy/local-model.js';
import { listCheckpoints, saveCheckpoint } from '../../dist/store/checkpoints.js';
import { tryLock } from '../../dist/util/lock.js';
import { adapterFolder, familyFolder } from '../support/families.js';
import { LIMITS, quiet } from '../support/models.js';
import { scratch } from '../support/scratch.js';

const [MODEL, ADAPTER] = ['model.safetensors', 'adapter_model.safetensors'];
const NOT_SAVED = { name: 'UserError', message: /not the ones that were saved/ };
const OTHER_BASE = { name: 'UserError', message: /trained on another model/ };
const folder = scratch({
  'rows.jsonl': [1, 2, 3, 4].map((n) => JSON.stringify({ prompt: `${n}+1?`, answer: `${n + 1}` })).join('\n'),
  'r.yaml': `stages:
  - name: base
    type: sft
    model: {shape: {layers: 1, width: 16, heads: 2, mlp: 32, context: 32}}
    dataset: {source: rows.jsonl, test: 0}
    train: {steps: 2, batch: 2}
model: base
dataset: {source: rows.jsonl, test: 0}
rewards: [random]
rollout: {prompts: 2, group: 2, max_tokens: 2}
train: {steps: 1}
`,
});

function project() {
  const own = scratch();
  process.env.RLR_CACHE = join(own, 'cache');
  const stage = () => join(own, 'cache/stages', readdirSync(join(own, 'cache/stages')).sort()[0]);
  return { stage, options: { store: join(own, 'runs'), threads: 1, recipe: join(folder, 'r.yaml') } };
}

/** Flips the lowest bit of the last number, in place. */
function damage(file) {
  const bytes = readFileSync(file);
  bytes[bytes.length - 4] ^= 1;
  writeFileSync(file, bytes);
}

/** Leaves the file as rlr 0.2 or another program would write it. */
function dropMetadata(file) {
  const bytes = readFileSync(file);
  const length = Number(bytes.readBigUInt64LE());
  const header = { ...JSON.parse(bytes.subarray(8, 8 + length)), __metadata__: { format: 'pt' } };
  bytes.write(JSON.stringify(header).padEnd(length), 8);
  writeFileSync(file, bytes);
}

function copyOf(from, to = join(scratch(), 'copy')) {
  cpSync(from, to, { recursive: true });
  return to;
}

const open = (path) => openFolder(path, true, quiet);
const loadSource = (source, options) => LocalModel.load(source, new CpuDevice('float32'), LIMITS, options);
const exported = async (subject, options) =>
  (await exportModel({ subject, store: scratch(), out: join(scratch(), 'out'), ...options })).out;

/** Frozen, to be trained with any adapter merged in, and for an export. */
const READERS = [
  async (path) => {
    const source = await open(path);
    return loadSource(source, { fixed: true, lora: source.adapter?.settings });
  },
  async (path) => loadSource(await open(path)),
  exported,
];
const allRefuse = (path, expected) => Promise.all(READERS.map((read) => assert.rejects(read(path), expected)));
const allAccept = (path) => Promise.all(READERS.map((read) => read(path)));

async function checkpointOf(path, run = scratch()) {
  const source = await open(path);
  const load = () => loadSource(source, { lora: source.adapter?.settings });
  const models = new Map(Object.entries({ policy: await load(), 'a.b': await load() }));
  await saveCheckpoint(run, 1, models, {});
  return listCheckpoints(run)[0].folder;
}

test('one flipped bit is refused in a copy of any folder that rlr wrote, unless the change is owned', async () => {
  const [whole, adapter] = [await checkpointOf(familyFolder('gpt2')), await checkpointOf(adapterFolder('qwen2'))];
  for (const [original, name] of [
    [whole, MODEL],
    [join(whole, 'learners/a%2Eb'), MODEL],
    [adapter, ADAPTER],
    [await exported(whole, { dtype: 'bfloat16' }), MODEL],
    [await exported(adapter, { adapter: true }), ADAPTER],
  ]) {
    const copy = copyOf(original);
    await allAccept(copy);
    damage(join(copy, name));
    await allRefuse(copy, { message: /is damaged\. If a tool changed it on purpose, .* "rlr_crc32"/ });
    dropMetadata(join(copy, name));
    rmSync(join(copy, 'rlr-state.json'), { force: true });
    await allAccept(copy);
  }
});

test("a checkpoint without checksums is held to its state's hash, and so are its learners", async () => {
  for (const [start, name] of [
    [familyFolder('qwen3'), MODEL],
    [adapterFolder('qwen3'), ADAPTER],
  ]) {
    const checkpoint = await checkpointOf(start);
    for (const path of [join(copyOf(checkpoint), 'learners/a%2Eb'), checkpoint]) {
      dropMetadata(join(path, name));
      await allAccept(path);
      verifyTensorFiles(path);
      damage(join(path, name));
      await allRefuse(path, NOT_SAVED);
      if (name === MODEL) assert.throws(() => verifyTensorFiles(path), NOT_SAVED);
    }
  }
});

test("a resume and an import refuse a damaged optimizer, and a resume another checkpoint's", async () => {
  const { options } = project();
  const { run, checkpoint } = await train(options);
  const other = await train({ ...options, set: ['seed=5'] });
  const file = join(checkpoint, 'optimizer.safetensors');
  damage(file);
  const message = /optimizer\.safetensors: .*exp_avg_sq is damaged/;
  await assert.rejects(importStores({ store: join(scratch(), 'runs'), sources: [options.store] }), { message });
  await assert.rejects(resume({ ...options, run, steps: 2 }), { message });
  cpSync(join(other.checkpoint, 'optimizer.safetensors'), file);
  await assert.rejects(resume({ ...options, run, steps: 2 }), /the optimizer of another checkpoint/);
});

test('a damaged cached stage is trained again, and an adapter on it goes on', async () => {
  const { options, stage } = project();
  const adapted = { ...options, set: ['lora={}'] };
  const first = await train(adapted);
  const isCached = async () => (await dryRun(adapted)).stages[0].cached;
  assert.equal(await isCached(), true);
  damage(join(stage(), MODEL));
  assert.equal(await isCached(), false);
  assert.equal((await train(adapted)).weights_sha256, first.weights_sha256);
  assert.ok(existsSync(`${stage()}.damaged`));

  // The first run's base was a link to the damaged file.
  await allRefuse(first.checkpoint, /base.model\.safetensors: .* is also in .*stages/);
  const { checkpoint } = await resume({ ...options, run: first.run, steps: 2 });
  for (const lost of [MODEL, 'config.json', 'tokenizer.json']) {
    const copy = copyOf(stage());
    rmSync(join(copy, lost));
    assert.equal(isIntact(copy), false);
  }
  rmSync(process.env.RLR_CACHE, { recursive: true });
  await allAccept(checkpoint);
  rmSync(join(checkpoint, 'base'), { recursive: true });
  await allRefuse(checkpoint, /base, is gone\. Put it back/);
});

test('a stage that another run has replaced meanwhile is not set aside', async () => {
  const sound = await checkpointOf(familyFolder('gpt2'));
  const stage = copyOf(sound);
  damage(join(stage, MODEL));
  const lock = tryLock(`${stage}.lock`);
  const waiting = setAsideIfDamaged(stage, quiet);
  copyOf(sound, stage);
  lock.release();
  await waiting;
  assert.ok(isIntact(stage) && !existsSync(`${stage}.damaged`));
});

test('an adapter is refused on other weights or another config, and not on a longer context', async () => {
  const base = familyFolder('qwen2');
  const checkpoint = await checkpointOf(adapterFolder('qwen2', {}, base));
  const adapters = [checkpoint, await exported(checkpoint, { adapter: true, dtype: 'float16' })];
  const configure = (changes) => cpSync(join(familyFolder('qwen2', changes), 'config.json'), join(base, 'config.json'));
  configure({ rope_theta: 5 });
  for (const path of adapters) await allRefuse(path, /another model .*: its config differs in rope/);
  configure({ max_position_embeddings: 256 });
  for (const path of adapters) await allAccept(path);
  damage(join(base, MODEL));
  for (const path of adapters) await allRefuse(path, OTHER_BASE);
});

test('an adapter that rlr 0.2 exported is held to the hash in its card', async () => {
  const base = familyFolder('qwen2');
  const path = await exported(adapterFolder('qwen2', {}, base), { adapter: true });
  const card = join(path, 'README.md');
  const wording = ["Before any rounding, rlr's hash of the weights", "rlr's hash of the unrounded weights"];
  writeFileSync(card, readFileSync(card, 'utf8').replace(...wording));
  dropMetadata(join(path, ADAPTER));
  await allAccept(path);
  damage(join(base, MODEL));
  await allRefuse(path, NOT_SAVED);
});

test("in a copied or moved project an adapter uses that project's base, and never a namesake", async () => {
  for (const isOld of [false, true]) {
    const home = scratch();
    const base = copyOf(familyFolder('qwen2'), join(home, 'p/models/m'));
    const saved = await checkpointOf(adapterFolder('qwen2', {}, base), join(home, 'p/runs/a'));
    if (isOld) dropMetadata(join(saved, ADAPTER));
    const adapterIn = (name) => join(home, name, 'runs/a/step-000001');
    const assertOwnBase = async (name) => {
      assert.equal((await open(adapterIn(name))).adapter.base.origin.name, join(home, name, 'models/m'));
      await allAccept(adapterIn(name));
    };
    copyOf(join(home, 'p'), join(home, 'copy'));
    await assertOwnBase('copy');
    assert.equal(baseFoldersOf(adapterIn('copy'))[0], join(home, 'copy/models/m'));
    copyOf(familyFolder('qwen2', { intermediate_size: 80 }), join(home, 'p/runs/m'));
    await assertOwnBase('p');
    renameSync(join(home, 'p'), join(home, 'moved'));
    await assertOwnBase('moved');
    process.env.RLR_CACHE = scratch();
    const cached = copyOf(adapterIn('moved'), join(process.env.RLR_CACHE, 'stages/key'));
    const { adapter } = await openFolder(cached, true, quiet, adapterIn('moved'));
    assert.equal(adapter.base.origin.name, join(home, 'moved/models/m'));
    damage(join(home, 'copy/models/m', MODEL));
    await allRefuse(adapterIn('copy'), isOld ? NOT_SAVED : OTHER_BASE);
  }
});
