// Whatever opens a run with `lora.quantize: nf4` computes what was trained.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { openFolder } from '../../dist/checkpoint/source.js';
import { CpuDevice } from '../../dist/device/cpu/cpu-device.js';
import { cpuMemory } from '../../dist/device/cpu/memory.js';
import { tfjsMemory } from '../../dist/device/tfjs/memory.js';
import { blueprintOf, parseConfig } from '../../dist/families/catalog.js';
import { compare, evaluate, exportModel, generate, resume, train } from '../../dist/index.js';
import { resolveLora } from '../../dist/nn/lora.js';
import { LocalModel } from '../../dist/policy/local-model.js';
import { planMemory } from '../../dist/policy/memory.js';
import { silentReporter } from '../../dist/util/reporter.js';
import { QWEN3 } from '../policy/hollow.js';
import { TINY } from '../support/cli.js';
import { FAMILIES, familyFolder } from '../support/families.js';
import { LIMITS, quiet, sampleBatch } from '../support/models.js';
import { assertClose } from '../support/numbers.js';
import { scratch } from '../support/scratch.js';

const base = familyFolder('qwen3', { hidden_size: 64 });
const RECIPE = {
  stages: [
    { name: 'tuned', type: 'sft', model: base, dataset: 'sums.jsonl', lora: { quantize: 'nf4' }, train: { steps: 2 } },
  ],
  model: 'tuned',
  lora: {},
  dataset: 'sums.jsonl',
  algorithm: { type: 'grpo', kl: 0.1 },
  rewards: [{ type: 'random' }],
  rollout: { prompts: 2, group: 3, max_tokens: 4 },
  train: { steps: 3, lr: 0.02, precision: 'float32' },
  eval: { bench: ['held.jsonl'], limit: 2, max_tokens: 2 },
};
const folder = scratch({ ...TINY, 'nf4.yaml': JSON.stringify(RECIPE) });
process.env.RLR_CACHE = join(folder, 'cache');
const common = { recipe: join(folder, 'nf4.yaml'), store: join(folder, 'runs'), threads: 1 };
const { store, threads } = common;
const said = async (model) =>
  (await generate({ store, threads, model, prompt: ['1+2?'], temperature: 0, maxTokens: 4 })).completions[0].logprobs;

async function scores(source, options) {
  const model = await LocalModel.load(source, new CpuDevice('float32'), LIMITS, options);
  return (await model.score(sampleBatch(), { temperature: 1 })).flatMap(({ logProbs }) => [...logProbs]);
}

test('a later stage, its reference, a resume, an evaluation and the exports all keep the rounding', async () => {
  const run = await train({ ...common, name: 'whole' });
  assert.ok(run.steps.every(({ metrics }) => metrics.logprob_gap === 0));
  assert.ok(run.steps[0].metrics.kl === 0 && run.steps[2].metrics.kl > 0);
  const stop = new AbortController();
  const start = (label) => ({ update: (done) => label === 'rl' && done === 1 && stop.abort(), finish() {} });
  await train({ ...common, name: 'cut', reporter: { ...silentReporter, start }, signal: stop.signal });
  assert.equal((await resume({ store, threads, run: 'cut' })).weights_sha256, run.weights_sha256);
  assert.equal((await evaluate({ store, threads, subject: 'whole' })).weights_sha256, run.weights_sha256);

  const source = await openFolder(run.checkpoint, true, quiet);
  const { quantize, ...plain } = source.adapter.settings;
  const trained = await scores(source, { lora: source.adapter.settings });
  assert.equal(quantize, 'nf4');
  assert.ok((await scores(source, { lora: plain })).some((value, at) => Math.abs(value - trained[at]) > 0.1));
  for (const adapter of [false, true]) {
    const { out, weights_sha256: sha256 } = await exportModel({ store, subject: 'whole', out: scratch(), adapter });
    assert.equal(sha256, run.weights_sha256);
    assertClose(await scores(await openFolder(out, true, quiet)), trained, 1e-4);
    assert.match(
      readFileSync(join(out, 'README.md'), 'utf8'),
      adapter ? /quantization_config=nf4/ : /merged into those/,
    );
  }
});

test('step 0 is the rounded base, and a comparison with the base itself says so', async () => {
  const set = ['stages=[]', `model=${base}`, 'train.steps=1', 'train.lr=1e-12'];
  await train({ ...common, name: 'rounded', set: [...set, 'lora.quantize=nf4'] });
  await train({ ...common, name: 'plain', set });
  assertClose(await said('rounded@0'), await said('rounded'), 1e-6);
  assert.notDeepEqual(await said('rounded@0'), await said('plain@0'));
  const hashOf = async (subject) => (await evaluate({ store, threads, subject })).weights_sha256;
  assert.notEqual(await hashOf('rounded@0'), await hashOf('plain@0'));
  const warningsOf = async (first) => (await compare({ store, threads, subjects: [first, 'rounded'] })).warnings.join();
  assert.match(await warningsOf(base), /rounded to 4 bits.*rlr compare rounded@0 rounded/);
  assert.doesNotMatch(await warningsOf('rounded@0'), /4 bits/);
});

test('it is advised where it would help, and refused by name where it cannot be had', () => {
  const config = parseConfig(QWEN3['4b'], '', 'config.json');
  const training = { prompts: 1, completionsPerPrompt: 8, promptTokens: 200, completionTokens: 2048 };
  const plan =
    (spec, budget, memory = cpuMemory(2)) =>
    () => {
      const lora = resolveLora(spec, blueprintOf(config));
      planMemory(config, { training, generations: [training], frozenCopies: 0, lora }, { budget, memory });
    };
  assert.throws(plan({}, 8e9), /4 bits \(lora\.quantize: nf4\)/);
  for (const hopeless of [plan({}, 3e9), plan({ quantize: 'nf4' }, 5e9), plan({}, 8e9, tfjsMemory(1e6))])
    assert.throws(hopeless, ({ message }) => /needs at least/.test(message) && !/nf4/.test(message));
  assert.throws(plan({ quantize: 'nf4' }, 80e9, tfjsMemory(1e6)), /TensorFlow cannot hold weights at 4 bits/);
  const rounded = { ...FAMILIES.qwen3, quantization_config: { quant_method: 'awq' } };
  assert.throws(() => parseConfig(rounded, '', 'config.json'), /16-bit model.*lora\.quantize: nf4/);
});
