// Each format in the program that it is for, against rlr's own results.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { test } from 'node:test';
import { narrow } from '../../dist/export/dtypes.js';
import { range } from '../../dist/util/collections.js';
import { Random } from '../../dist/util/random.js';
import { adapterFolder, FAMILIES, familyFolder } from '../support/families.js';
import { checkServedJudge } from '../parts/shared/judge/llama-cpp.js';
import { needsHub, needsPeers } from '../support/needs.js';
import { pipelineFolder, WORLD_TEXTS } from '../support/pipelines.js';
import { checkInPython, checkLeads, exported, greedyReply } from './support.js';
import { needsLlama, needsOllama, PROMPT, startLlamaCpp, startOllama } from './support.js';

const SMOLLM2 = 'HuggingFaceTB/SmolLM2-135M-Instruct';
const GPT2 = 'distilbert/distilgpt2';
const SYSTEM = { role: 'system', content: 'Be brief.' };
const TURNS = ['Hi', 'Hello!', '2+2?'].map((content, at) => ({ role: at % 2 ? 'assistant' : 'user', content }));
const CHATS = [TURNS.slice(0, 1), TURNS, [SYSTEM, TURNS[0]], [SYSTEM, ...TURNS]];

test('transformers and PEFT load each family, and PyTorch rounds alike', needsPeers(), async (t) => {
  const cases = Object.keys(FAMILIES).flatMap((family) => {
    const base = familyFolder(family);
    const subject = adapterFolder(family, {}, base);
    return [
      { name: `${family} merged`, subject },
      { name: `${family} adapter`, subject, base },
      ...['bfloat16', 'float16'].map((dtype) => ({ name: `${family} ${dtype}`, subject: base, dtype })),
    ];
  });
  cases.push({ name: 'with a chat template', subject: pipelineFolder('qwen3', 'qwen3') });
  // Few significant bits make ties common; the exponents reach below float16's smallest number.
  const random = new Random('rounding');
  const values = range(20_000).map(() => random.integer(-8191, 8191) * 2 ** random.integer(-40, 2));
  const rounded = await checkInPython(t, cases, values);
  for (const dtype of ['bfloat16', 'float16'])
    assert.deepEqual([...narrow(Float32Array.from(values), dtype, 'values')], rounded[dtype]);
});

test('transformers loads exports of SmolLM2 and distilgpt2', { ...needsPeers(), ...needsHub() }, async (t) => {
  await checkInPython(t, [
    { name: 'SmolLM2', subject: SMOLLM2, dtype: 'bfloat16' },
    { name: 'distilgpt2', subject: GPT2 },
  ]);
});

// llama.cpp looks GELU up in a float16 table, and rounds what it multiplies by 16-bit weights to their format.
const GGUF_CASES = {
  ...Object.fromEntries(
    Object.keys(FAMILIES).map((family) => [
      `${family} with an adapter`,
      { model: () => adapterFolder(family), tolerance: family === 'gpt2' ? 5e-3 : 2e-4 },
    ]),
  ),
  'qwen2.5 in float16': { model: () => pipelineFolder('qwen2.5', 'qwen2'), dtype: 'float16', tolerance: 2e-2 },
  'qwen3 in bfloat16': { model: () => pipelineFolder('qwen3', 'qwen3'), dtype: 'bfloat16', tolerance: 1e-1 },
  'llama3.1': { model: () => pipelineFolder('llama3.1'), tolerance: 2e-4 },
  sentencepiece: { model: () => pipelineFolder('sentencepiece'), tolerance: 2e-4 },
  ...Object.fromEntries(
    ['tekken', 'phi3', 'phi4', 'olmo3', 'gemma3', 'qwen3.5'].map((name) => [
      name,
      { model: () => pipelineFolder(name), tolerance: 2e-4 },
    ]),
  ),
  SmolLM2: { model: () => SMOLLM2, tolerance: 2e-4, needs: needsHub },
  distilgpt2: { model: () => GPT2, tolerance: 2e-2, needs: needsHub },
};

for (const [name, { model, dtype, tolerance, needs = needsPeers }] of Object.entries(GGUF_CASES)) {
  test(`llama.cpp reads, prompts and replies as rlr does: ${name}`, { ...needsLlama(), ...needs() }, async (t) => {
    const subject = model();
    const reply = await greedyReply(subject);
    const { tokenizer, context } = reply;
    const { ask, url } = await startLlamaCpp(t, join(await exported(subject, { gguf: true, dtype }), 'model.gguf'));
    // The export warns that llama.cpp splits these two otherwise at combining marks.
    for (const content of WORLD_TEXTS.filter((text) => !/tekken|phi4/.test(name) || !/\p{M}/u.test(text)))
      assert.deepEqual((await ask('/tokenize', { content })).tokens, tokenizer.encode(content), content);
    for (const messages of CHATS) {
      const { prompt } = await ask('/apply-template', {
        messages,
        chat_template_kwargs: { date_string: '26 Jul 2024' },
      });
      const ids = (await ask('/tokenize', { content: prompt, add_special: true })).tokens;
      assert.deepEqual(ids, tokenizer.encodePrompt(messages), prompt);
    }
    await checkLeads(t, ask, reply, tolerance);
    for (const stop of tokenizer.stopIds) {
      const { stop_type: why } = await ask('/completion', {
        prompt: context,
        temperature: 0,
        n_predict: 2,
        logit_bias: [[stop, 1000]],
      });
      assert.equal(why, 'eos');
    }
    if (subject === SMOLLM2) await checkServedJudge(t, url, subject);
  });
}

test('Ollama prompts and completions as rlr does', { ...needsOllama(), ...needsPeers(), ...needsHub() }, async (t) => {
  const { ask, program, env } = await startOllama(t);
  const models = {
    bytes: familyFolder('llama3'),
    qwen3: pipelineFolder('qwen3', 'qwen3'),
    llama3: pipelineFolder('llama3.1'),
    smollm2: SMOLLM2,
  };
  for (const [model, subject] of Object.entries(models)) {
    const cwd = await exported(subject, { gguf: true, dtype: 'float16' });
    execFileSync(program, ['create', model, '--file', 'Modelfile'], { cwd, env, stdio: 'pipe' });
    const { tokenizer, context, tokens } = await greedyReply(subject);
    const options = { temperature: 0, num_predict: tokens.length, num_thread: 1, num_ctx: 256 };
    for (const messages of CHATS) {
      const answer = await ask('/api/chat', { model, messages, options, stream: false, _debug_render_only: true });
      const expected = tokenizer.renderPrompt(messages).replace('<|begin_of_text|>', '');
      assert.equal(answer._debug_info.rendered_template, expected);
    }
    const messages = [{ role: 'user', content: PROMPT }];
    const reply = await ask('/api/chat', { model, messages, options, stream: false, keep_alive: 0 });
    assert.equal(reply.prompt_eval_count, context.length, model);
    if (subject === SMOLLM2) assert.equal(reply.message.content, tokenizer.decode(tokens));
  }
});
