// rlr against PyTorch transformers: against recorded values everywhere, and against a live run where there is one.
// RLR_RECORD=1 makes the live tests rewrite the recordings.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { CpuDevice } from '../../dist/device/cpu/cpu-device.js';
import { LocalModel } from '../../dist/policy/local-model.js';
import { openSafetensors } from '../../dist/checkpoint/safetensors.js';
import { openModelSource } from '../../dist/checkpoint/source.js';
import { needsHub, needsPeers, needsSharedData, peerPython, root, sharedData } from '../support/needs.js';
import { assertClose, relativeError, ROUNDING } from '../support/numbers.js';
import { scratch } from '../support/scratch.js';
import { adapterFolder, familyFolder } from '../support/families.js';
import {
  ADAMW,
  coefficients,
  gradientsOf,
  LIMITS,
  linearObjective,
  quiet,
  sampleBatch,
  SMALL,
} from '../support/models.js';

const TEMPERATURE = 0.8;
const SMOLLM2 = 'HuggingFaceTB/SmolLM2-135M-Instruct';
const TEXTS = [
  'x = .5 , a != b',
  'Area: 12² + ½ of 3,400.75\n\n\t\\frac{a}{b}',
  "naïve 東京 Привет 🙂  it's  ٣٤",
  ' 1  22   333<|im_end|>\r\n',
];
const CHATS = [
  [{ role: 'user', content: 'Ava has 12 apples and eats 5. How many are left?' }],
  [
    { role: 'system', content: ' Be brief. ' },
    { role: 'user', content: 'Hi\n' },
    { role: 'assistant', content: 'Hello!' },
    { role: 'user', content: '2+2?' },
  ],
];
const REPLIES = ['12 - 5 = 7. The answer is 7.<|im_end|>', '12 apples, less 5, leaves 8', 'Four'];

const WINDOW = { use_sliding_window: true, sliding_window: 7 };
const tiny = (source, saveAs) => ({ spec: { source }, steps: 3, saveAs });
const CASES = {
  untied: { spec: { shape: SMALL }, steps: 5 },
  tied: { spec: { shape: { ...SMALL, tied: true, kv_heads: 1 } }, steps: 5 },
  llama3: tiny(familyFolder('llama3'), 'bfloat16'),
  qwen2: tiny(familyFolder('qwen2'), 'float16'),
  qwen3: tiny(familyFolder('qwen3'), 'bfloat16'),
  'qwen2-window': tiny(familyFolder('qwen2', { ...WINDOW, max_window_layers: 1 }), 'float32'),
  'qwen3-window': tiny(
    familyFolder('qwen3', { ...WINDOW, layer_types: ['sliding_attention', 'full_attention'] }),
    'float32',
  ),
  gpt2: tiny(familyFolder('gpt2'), 'float32'),
  'biased-lora': tiny(adapterFolder('llama-biased'), 'float32'),
  'qwen3-lora': tiny(adapterFolder('qwen3', { target_modules: ['k_proj', 'up_proj'], use_rslora: true }), 'float32'),
  'gpt2-lora': tiny(adapterFolder('gpt2'), 'float32'),
  distilgpt2: { spec: { source: 'distilbert/distilgpt2' }, steps: 0, needs: needsHub },
  smollm2: { spec: { source: SMOLLM2 }, steps: 0, chats: CHATS, needs: needsHub },
};

/** The gradient's length, then its dot products with three fixed patterns of signs: an error e moves each by about |e|. */
function sketch(values) {
  const sums = [0, 0, 0, 0];
  for (let at = 0; at < values.length; at++) {
    const hash = Math.imul(Math.imul(at, 0x9e3779b1) ^ (at >>> 7), 0x85ebca6b);
    sums[0] += values[at] ** 2;
    for (let pattern = 1; pattern < 4; pattern++) sums[pattern] += hash << pattern < 0 ? values[at] : -values[at];
  }
  return [Math.sqrt(sums[0]), ...sums.slice(1)];
}

/**
 * A product's relative error is that of its two rounded operands, or for float32 that of summing its terms, in each
 * of the two programs. Errors add at random over the 4 products of each layer and the head; a logit's error is its
 * size times that, and a log-probability is a difference of two. Gradients inherit the probabilities' error.
 */
function tolerances(model, largestLogit) {
  const { layers, mlpWidth } = model.assembly.base.source.config;
  const arithmetic = model.transformer.device.description.split(' ').at(-1);
  const product = Math.SQRT2 * Math.max(ROUNDING[arithmetic], Math.sqrt(mlpWidth) * ROUNDING.float32);
  const forward = product * Math.sqrt(4 * layers + 1);
  return {
    arithmetic,
    logProb: Math.SQRT2 * forward * largestLogit,
    gradient: forward * (Math.sqrt(3) + largestLogit / 4),
  };
}

async function open({ spec, chats }, precision) {
  const source = await openModelSource({ ...spec, chat: true }, 1, quiet);
  const model = await LocalModel.load(source, new CpuDevice(precision), LIMITS, { lora: source.adapter?.settings });
  const { tokenizer } = model;
  const batch = chats
    ? REPLIES.map((reply, index) => ({
        context: tokenizer.encodePrompt(chats[index >> 1]),
        tokens: tokenizer.encode(reply),
      }))
    : sampleBatch();
  return { model, batch };
}

async function writeRequest(testCase, texts) {
  const { model, batch } = await open(testCase, 'float32');
  const folder = scratch();
  if (testCase.spec.shape) await model.save(folder);
  const sequences = batch.map((sequence, index) => ({
    ...sequence,
    coefficients: sequence.tokens.map((_, token) => coefficients(index, token)),
  }));
  const { chats = [], steps, spec, saveAs = null } = testCase;
  const { adapter, base } = model.assembly;
  writeFileSync(
    join(folder, 'request.json'),
    JSON.stringify({
      model: base.source.origin?.name ?? folder,
      adapter: adapter ? spec.source : null,
      saveAs,
      temperature: TEMPERATURE,
      optimizer: ADAMW,
      sequences,
      texts,
      chats,
      steps,
    }),
  );
  return { folder, model };
}

const answered = new Map();

/** The small cases share one process, since importing transformers takes longer than all of them. */
async function runPeer(testCase, texts) {
  if (!answered.has(testCase)) {
    const cases = testCase.needs ? [testCase] : Object.values(CASES).filter(({ needs }) => !needs);
    for (const own of cases) answered.set(own, await writeRequest(own, texts));
    const folders = cases.map((own) => answered.get(own).folder);
    execFileSync(peerPython, [join(root, 'test/peers/transformers_peer.py'), ...folders], {
      stdio: 'pipe',
      env: { ...process.env, OMP_NUM_THREADS: '1' },
    });
  }
  const { folder, model } = answered.get(testCase);
  answered.delete(testCase);
  const read = openSafetensors([join(folder, 'gradients.safetensors')]);
  const gradients = new Map();
  for await (const tensor of model.tensors('value')) {
    gradients.set(tensor.name, new Float32Array(tensor.values.length));
    read(tensor, gradients.get(tensor.name));
  }
  return {
    result: JSON.parse(readFileSync(join(folder, 'result.json'), 'utf8')),
    gradients,
    tokenizer: model.tokenizer,
    saved: join(folder, 'saved'),
  };
}

/** `gradientError(name, values)` is the relative error of one parameter's gradient. */
async function assertAgreement(t, testCase, expected, gradientError) {
  for (const precision of ['float32', 'mixed']) {
    const { model, batch } = await open(testCase, precision);
    const { tokenizer } = model;
    const { chats = [] } = testCase;
    assert.deepEqual(TEXTS.map(tokenizer.encode), expected.ids.slice(0, TEXTS.length));
    assert.deepEqual(
      TEXTS.slice(0, 3).map((text) => tokenizer.decode(tokenizer.encode(text))),
      TEXTS.slice(0, 3),
    );
    assert.deepEqual(chats.map(tokenizer.renderPrompt), expected.rendered);
    assert.deepEqual(chats.map(tokenizer.encodePrompt), expected.chatIds);

    const allowed = tolerances(model, expected.largestLogit);
    const logProbs = (await model.score(batch, { temperature: TEMPERATURE })).flatMap((outputs) => [
      ...outputs.logProbs,
    ]);
    const errors = [...(await gradientsOf(model, batch, TEMPERATURE))].map(([name, values]) => [
      gradientError(name, values),
      name,
    ]);
    const [worst, worstName] = errors.sort(([a], [b]) => b - a)[0];
    const gap = Math.max(...expected.logProbs.flat().map((logProb, at) => Math.abs(logProb - logProbs[at])));
    const [a, b, c, d] = [gap, allowed.logProb, worst, allowed.gradient].map((value) => value.toExponential(1));
    t.diagnostic(
      `${allowed.arithmetic}: log-probabilities off by ${a} (allowed ${b}); gradients by ${c} (allowed ${d}), in ${worstName}`,
    );
    assertClose(logProbs, expected.logProbs.flat(), allowed.logProb, 'log-probabilities');
    for (const [error, name] of errors)
      assert.ok(error <= allowed.gradient, `the gradient of ${name} is off by ${error}`);

    model.zeroGradients();
    for (const [loss, gradNorm] of precision === 'float32' ? expected.training : []) {
      const update = await model.update(batch, linearObjective(), { temperature: TEMPERATURE, optimizer: ADAMW });
      assertClose([update.loss, update.gradNorm], [loss, gradNorm], 1e-4 * gradNorm, 'loss and gradient norm');
    }
  }
}

for (const [name, testCase] of Object.entries(CASES)) {
  const recording = join(root, 'test/fixtures/engine', `transformers-${name}.json`);
  const needed = testCase.needs?.() ?? {};

  test(
    `${name}: agrees with a live transformers on every element of every gradient`,
    { ...needsPeers(), ...needsSharedData(), ...needed },
    async (t) => {
      const problems = readFileSync(join(sharedData, 'math500/test.jsonl'), 'utf8')
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line).problem);
      const { result, gradients, tokenizer, saved } = await runPeer(testCase, [...TEXTS, ...problems]);
      assert.deepEqual(problems.map(tokenizer.encode), result.ids.slice(TEXTS.length));
      // Where the peer saved the model, in shards and its own config, it is that copy that must agree.
      const reread = testCase.saveAs ? { spec: { source: saved } } : testCase;
      await assertAgreement(t, reread, result, (parameter, values) => relativeError(values, gradients.get(parameter)));
      if (process.env.RLR_RECORD !== '1') return;
      const sketches = Object.fromEntries(
        [...gradients].map(([parameter, values]) => [
          parameter,
          sketch(values).map((value) => Number(value.toPrecision(8))),
        ]),
      );
      writeFileSync(recording, `${JSON.stringify({ ...result, ids: result.ids.slice(0, TEXTS.length), sketches })}\n`);
    },
  );

  test(`${name}: agrees with the values recorded from transformers`, needed, async (t) => {
    assert.ok(existsSync(recording), 'record it with RLR_RECORD=1');
    const expected = JSON.parse(readFileSync(recording, 'utf8'));
    await assertAgreement(t, testCase, expected, (parameter, values) => {
      const wanted = expected.sketches[parameter];
      return Math.hypot(...sketch(values).map((value, at) => value - wanted[at])) / 2 / wanted[0];
    });
  });
}
