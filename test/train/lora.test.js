import assert from 'node:assert/strict';
import { existsSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { CpuDevice } from '../../dist/device/cpu/cpu-device.js';
import { addon } from '../../dist/device/native.js';
import { dryRun, evaluate, loadRecipe, resume, train } from '../../dist/index.js';
import { loadAdapterBase } from '../../dist/policy/assembly.js';
import { countParameters } from '../../dist/families/catalog.js';
import { LocalModel } from '../../dist/policy/local-model.js';
import { openFolder } from '../../dist/checkpoint/source.js';
import { withPlans } from '../../dist/train/plan.js';
import { silentReporter } from '../../dist/util/reporter.js';
import { adapterFolder, FAMILIES, familyFolder } from '../support/families.js';
import { LIMITS, quiet, sampleBatch } from '../support/models.js';
import { TINY } from '../support/cli.js';
import { assertClose } from '../support/numbers.js';
import { scratch } from '../support/scratch.js';

const folder = scratch({
  ...TINY,
  'chain.yaml': `extends: ./tiny.yaml
stages:
  - {name: tuned, type: sft, model: base, lora: {rank: 4, targets: [v_proj, down_proj]}, train: {steps: 5, lr: 1.0e-2}}
model: tuned
lora: {}
algorithm: {type: grpo, kl: 0.1}
`,
});
process.env.RLR_CACHE = join(folder, 'cache');
const common = { store: join(folder, 'runs'), threads: 1 };
const [tiny, chain] = ['tiny.yaml', 'chain.yaml'].map((name) => join(folder, name));

const logProbsOf = async (model) =>
  (await model.score(sampleBatch(), { temperature: 1 })).flatMap(({ logProbs }) => [...logProbs]);

test('an adapter gives what its merged weights give, which is not what its base gives', async () => {
  for (const family of Object.keys(FAMILIES)) {
    const source = await openFolder(adapterFolder(family), true, quiet);
    const run = async (from, options) =>
      logProbsOf(await LocalModel.load(from, new CpuDevice('float32'), LIMITS, options));
    const merged = await run(source);
    assertClose(await run(source, { lora: source.adapter.settings }), merged, 1e-4, family);
    assert.ok((await run(source.adapter.base)).some((value, at) => Math.abs(value - merged[at]) > 0.1));
  }
});

test('frozen weights are held once, packed, however many adapters stand on them', async () => {
  const source = await openFolder(familyFolder('qwen2', { hidden_size: 384, intermediate_size: 768 }), true, quiet);
  const device = new CpuDevice('mixed');
  const sharedBase = await loadAdapterBase(source, {}, device);
  const held = device.arena.inUse;
  assert.ok((4 * held) / countParameters(source.config) < 1.1 * device.memory.bytesPerWeight.frozen);
  const lora = { rank: 2, scale: 2, modules: ['model.layers.0.self_attn.q_proj'] };
  const policy = await LocalModel.load(source, device, LIMITS, { lora, sharedBase });
  const reference = await LocalModel.load(source, device, LIMITS, { lora, sharedBase, fixed: true });
  assert.ok(device.arena.inUse < 1.05 * held);
  assert.deepEqual(await logProbsOf(policy), await logProbsOf(reference));
  for (const model of [policy, reference]) model.dispose();
  assert.equal(device.arena.inUse, held);
});

test('LoRA learns, and its checkpoint outlives the cached stage under it', async () => {
  const set = ['lora={}', 'train.steps=40', 'train.lr=5e-3', 'eval.samples=16'];
  const run = await train({ ...common, recipe: tiny, set, name: 'learns' });
  assert.ok(run.evals[1].accuracy > run.evals[0].accuracy + 0.15, JSON.stringify(run.evals));
  assert.ok(run.steps.every(({ metrics }) => metrics.logprob_gap === 0));
  assert.ok(
    existsSync(join(run.checkpoint, 'adapter_model.safetensors')) &&
      !existsSync(join(run.checkpoint, 'model.safetensors')),
  );
  rmSync(process.env.RLR_CACHE, { recursive: true });
  const again = await evaluate({ ...common, subject: 'learns' });
  assert.deepEqual([again.weights_sha256, again.results[0].accuracy], [run.weights_sha256, run.evals[1].accuracy]);
});

test('after an SFT adapter the reference is the policy as RL began, also across a resume', async () => {
  const whole = await train({ ...common, recipe: chain });
  const kls = whole.steps.map(({ metrics }) => metrics.kl);
  assert.ok(kls[0] === 0 && kls.at(-1) > 0, String(kls));

  const stop = new AbortController();
  const start = (label) => ({ update: (done) => label === 'rl' && done === 3 && stop.abort(), finish() {} });
  const cut = await train({ ...common, recipe: chain, reporter: { ...silentReporter, start }, signal: stop.signal });
  assert.deepEqual([cut.status, cut.steps.length], ['interrupted', 3]);
  const resumed = await resume({ ...common, run: cut.run });
  assert.deepEqual(
    resumed.steps.map(({ metrics }) => metrics),
    whole.steps.map(({ metrics }) => metrics),
  );
  assert.equal(resumed.weights_sha256, whole.weights_sha256);
});

/** Stops the last stage after step `last`, and calls `each` after every one of its steps. */
function stoppingAt(last, each = () => {}) {
  const [stop, stages] = [new AbortController(), new Set()];
  const start = (label) => ({
    update(done) {
      stages.add(label);
      if (label === 'rl') each(done);
      if (label === 'rl' && done === last) stop.abort();
    },
    finish() {},
  });
  return { stages, reporter: { ...silentReporter, start }, signal: stop.signal };
}

test('a run goes on with another processor, and without the cache that its base came from', async (t) => {
  t.after(() => delete process.env.RLR_ISA);
  const set = ['lora={}', 'stages.base.train.steps=20', 'train.checkpoint_every=1', 'train.keep_checkpoints=1'];
  const { run } = await train({ ...common, recipe: tiny, set: [...set, 'train.steps=8'], ...stoppingAt(1) });

  process.env.RLR_ISA = addon().instructionSets.at(-1).name;
  const moved = stoppingAt(4, (step) => step === 3 && rmSync(process.env.RLR_CACHE, { recursive: true }));
  assert.equal((await resume({ ...common, run, ...moved })).steps.length, 4);
  assert.ok(!moved.stages.has('base'));

  const bare = stoppingAt(Infinity);
  assert.equal((await resume({ ...common, run, ...bare })).status, 'finished');
  assert.ok(bare.stages.has('base'));
});

test("the memory plan holds a teacher's own weights", async () => {
  const recipe = join(folder, 'taught.yaml');
  const peakWith = async (width) => {
    const teacher = `{name: big, type: sft, dataset: sums.jsonl, model: {shape: {layers: 2, width: ${width}, heads: 2, mlp: ${width}}}}`;
    const loss = '{type: distillation, teacher: big}';
    writeFileSync(recipe, `extends: ./tiny.yaml\nstages: [${teacher}]\nlora: {}\nlosses: [${loss}]\n`);
    return withPlans(await loadRecipe({ recipe }), common, (plans) => plans.at(-1).memory.expectedPeak);
  };
  // Two layers of seven square matrices, at 2 bytes a weight or more.
  assert.ok((await peakWith(1024)) - (await peakWith(32)) > 2 * 14 * (1024 ** 2 - 32 ** 2));
});

test('a PEFT adapter is a starting point, and a base that changed under a checkpoint is noticed', async () => {
  const base = familyFolder('gpt2');
  const set = [`model=${adapterFolder('gpt2', {}, base)}`, 'rewards=[random]', 'train.steps=1'];
  const whole = await train({ ...common, recipe: tiny, set });
  assert.ok(existsSync(join(whole.checkpoint, 'model.safetensors')));
  const adapted = await train({ ...common, recipe: tiny, set: [...set, 'lora={}'] });
  assert.equal((await openFolder(adapted.checkpoint, true, quiet)).adapter.settings.scale, 0.5);
  assertClose(adapted.steps[0].metrics.entropy, whole.steps[0].metrics.entropy, 0.05);

  rmSync(base, { recursive: true });
  await assert.rejects(
    evaluate({ ...common, subject: adapted.run }),
    /adapter_config\.json: the model folder .* does not exist/,
  );
  renameSync(familyFolder('gpt2', { n_positions: 100 }), base);
  await assert.rejects(
    evaluate({ ...common, subject: adapted.run }),
    /trained on another model than .* is now: its weights differ\. If that has changed/,
  );
});

test('mistakes are named before any work', async () => {
  const fails = (recipe, set, message) =>
    assert.rejects(dryRun({ ...common, recipe, set }), { name: 'UserError', message });
  await fails(tiny, ['lora.targets=[q_prj]'], /no projection "q_prj"\. Did you mean "q_proj"/);
  await fails(tiny, ['stages.base.lora={}'], /lora needs trained weights/);
  await fails(chain, ['lora.rank=8'], /already has an adapter, of rank 4 and alpha 8 on 4 projections/);
  for (const change of [
    { use_dora: true },
    { modules_to_save: ['lm_head'] },
    { init_lora_weights: 'pissa' },
    { peft_type: 'IA3' },
  ]) {
    const message = new RegExp(`adapter_config.json: adapters with "${Object.keys(change)}"`);
    await fails(tiny, [`model=${adapterFolder('qwen2', change)}`], message);
  }
  await assert.rejects(
    train({ ...common, recipe: tiny, set: [`model=${adapterFolder('qwen2', { r: 5 })}`] }),
    /lora_B\.weight has shape \[48,3\]/,
  );
});

test('with LoRA the default rate is ten times as high, and a given one stands', async () => {
  const rateOf = async (...set) => (await loadRecipe({ recipe: tiny, set })).recipe.train.lr;
  assert.deepEqual(
    [await rateOf('train={}'), await rateOf('train={}', 'lora={}'), await rateOf('lora={}')],
    [2e-6, 2e-5, 1e-3],
  );
});
