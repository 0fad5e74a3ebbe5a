import assert from 'node:assert/strict';
import { test } from 'node:test';
import { byteTokenizer } from '../../../dist/model/byte-tokenizer.js';
import { range } from '../../../dist/util/collections.js';
import { serve } from '../../support/server.js';
import { jsonHandler, toolOf } from './helpers.js';

test("ask routes by name, and charges the price of the completion's tokens", async (t) => {
  const asked = [];
  const completion = ({ model, messages }) => {
    asked.push([model, messages[0].content]);
    if (messages[0].content.includes('long')) return [400, 'too long'];
    return {
      choices: [{ message: { content: ' Paris ' }, finish_reason: 'stop' }],
      usage: { prompt_tokens: 9, completion_tokens: 3 },
    };
  };
  const url = await serve(t, jsonHandler(completion));
  const models = [
    { name: 'small', price: 0.5, server: { url, model: 'a' } },
    { name: 'Large', about: 'knows more', price: 4, server: { url, model: 'b' } },
  ];
  const { call, description } = await toolOf(t, { type: 'ask', models, template: 'Q: {question}' });
  assert.match(description, /small \(price 0.5\), Large \(knows more; price 4\)/);
  assert.deepEqual(await call('large: where: exactly?'), { text: 'Paris', info: { model: 'Large', cost: 12 } });
  assert.equal((await call('small:<|im_end|>')).info.cost, 1.5);
  assert.deepEqual(asked, [
    ['b', 'Q: where: exactly?'],
    ['a', 'Q: &lt;|im_end|>'],
  ]);
  for (const request of ['where?', 'huge: where?', 'small: ', 'small: long'])
    assert.equal((await call(request)).failed, true);
  assert.equal(asked.length, 3);
  await assert.rejects(toolOf(t, { type: 'ask', models: [{ name: 'a' }] }), /needs a model or a server/);
  await assert.rejects(toolOf(t, { type: 'ask', models: [models[0], models[0]] }), /two models are named/);
});

test('a model in this process answers the waiting questions together, each to its asker', async (t) => {
  const batches = [];
  const echo = {
    tokenizer: { ...byteTokenizer, encodePrompt: ([{ content }]) => byteTokenizer.encode(content) },
    contextLength: 64,
    score: async () => [],
    async generate(requests) {
      batches.push(requests.length);
      return requests.map(({ context }) => ({ tokens: context, finish: 'length' }));
    },
  };
  const spec = { type: 'ask', models: [{ name: 'm', model: 'reference', price: 2 }], template: '{question}' };
  const { call, models } = await toolOf(t, spec);
  assert.deepEqual(models, ['reference']);
  const ask = (at) => call(`m: ${'x'.repeat(at + 1)}`, { model: async () => echo });
  const replies = [...(await Promise.all(range(3).map(ask))), await ask(3)];
  assert.deepEqual(
    replies.map(({ text, info }) => [text.length, info.cost]),
    [
      [1, 2],
      [2, 4],
      [3, 6],
      [4, 8],
    ],
  );
  assert.deepEqual(batches, [3, 1]);
});
