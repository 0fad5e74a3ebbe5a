// The export's tests call this while they have SmolLM2 behind a llama.cpp server, which is slow to set up twice.
import assert from 'node:assert/strict';
import { CpuDevice } from '../../../../dist/device/cpu/cpu-device.js';
import { evaluate } from '../../../../dist/index.js';
import { LocalModel } from '../../../../dist/policy/local-model.js';
import { openModelSource } from '../../../../dist/checkpoint/source.js';
import { withStore } from '../../../../dist/store/store.js';
import { LIMITS, quiet } from '../../../support/models.js';
import { completions } from '../../reward/support.js';
import { assertClose } from '../../../support/numbers.js';
import { scratch } from '../../../support/scratch.js';
import { createJudge, jsonLines } from './support.js';

/** `url` serves the model `subject`, with a context of 256 tokens. */
export async function checkServedJudge(t, url, subject) {
  process.env.no_proxy = '127.0.0.1';
  const source = await openModelSource({ source: subject, chat: true }, 0, quiet);
  const model = await LocalModel.load(source, new CpuDevice('float32'), LIMITS, { fixed: true });
  t.after(() => model.dispose());
  const ask = async (options, texts) => {
    const metrics = {};
    const context = { step: 1, model: async () => model, log: (name, value) => (metrics[name] = value) };
    const rows = completions(texts.map((text) => ({ text, prompt: 'What is 2 + 2?' })));
    return { scores: await (await createJudge(options)).score(rows, context), metrics };
  };
  const both = async (options, texts) => [
    await ask({ ...options, server: { url, workers: 2 } }, texts),
    await ask({ ...options, model: 'policy' }, texts),
  ];

  await t.test('as a judge it gives the probabilities of the model in this process', async () => {
    const [served, local] = await both({ mode: 'yes-no', read: 'probabilities' }, ['4', 'Bananas.<|im_end|>']);
    const [theirs, ours] = [served, local].map(({ scores }) => scores.map(({ value }) => value));
    t.diagnostic(`P(yes): ${theirs} served, ${ours} here`);
    // The server lists only the 20 most probable tokens, which leaves out some spellings.
    assertClose(theirs, ours, 1e-3);
    assert.ok(Math.abs(ours[0] - ours[1]) > 0.02);
    assert.equal(served.metrics['judge_prompt_tokens/judge'], local.metrics['judge_prompt_tokens/judge']);
  });

  await t.test('and the same written verdict, and refuses a prompt that is too long', async () => {
    const options = {
      mode: 'yes-no',
      max_tokens: 6,
      template: 'Is {response} a number? Answer yes or no.',
      fence: false,
    };
    const [served, local] = await both(options, ['4']);
    assert.deepEqual(served, local);
    assert.equal(served.scores[0].value, 1);
    const { scores } = await ask({ server: { url } }, ['la '.repeat(300)]);
    assert.match(scores[0].reason, /^HTTP 400.*context/);
  });

  await t.test('rlr eval --server stores the reply of the model in this process', async () => {
    const rows = ['What is 2 + 2?', 'la '.repeat(300)].map((question) => ({ question, answer: '4' }));
    const store = scratch();
    const { results } = await evaluate({ store, server: url, bench: [jsonLines(rows)], maxTokens: 6, temperature: 0 });
    const [first] = await withStore({ store }, 'read', (open) =>
      open.sql('SELECT * FROM eval_samples ORDER BY problem').all(),
    );
    const context = model.tokenizer.encodePrompt(results[0].settings.template.replace(/\{\w+\}/, rows[0].question));
    const [own] = await model.generate([{ context, maxTokens: 6, seed: 0 }], { temperature: 0, topK: 0, topP: 1 });
    assert.deepEqual(
      [first.text, first.length, first.finish],
      [model.tokenizer.decode(own.tokens), own.tokens.length, own.finish],
    );
    assert.equal(results[0].too_long, 0.5);
  });
}
