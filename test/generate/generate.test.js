// `generate` on a model with random weights and a chat template.
import assert from 'node:assert/strict';
import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { loadTask } from '../../dist/data/task.js';
import { withConversation } from '../../dist/generate/chat.js';
import { generate, samples, train } from '../../dist/index.js';
import { quiet } from '../support/models.js';
import { scratch } from '../support/scratch.js';
import { chatModel, jsonLines, rowsIn, spelled } from './support.js';

const SYSTEM = { role: 'system', content: 'Sé breve.' };
const user = (content) => ({ role: 'user', content });
const folder = scratch({
  'own.jsonl': jsonLines(['a', 'b'].map((text) => ({ prompt: [SYSTEM, user(text)], completion: text }))),
  'tickets.csv': 'body,completion\nlost,x\nlate,y\n',
  'rows.jsonl': jsonLines(['é\u2028', '語', 'c'].map((prompt, id) => ({ id, prompt, completion: 'old' }))),
});
const at = (name) => join(folder, name);
const common = { store: at('runs'), threads: 1, maxTokens: 6 };
const model = chatModel();
const trained = (name, dataset, more) =>
  train({ ...common, name, recipe: { type: 'sft', model, dataset, train: { steps: 1, batch: 2 }, ...more } });
await trained('own', at('own.jsonl'));
await trained('worded', { source: at('tickets.csv'), system: 'Sort.', template: 'Ticket: {body}' });

const promptsOf = async (options) =>
  (await generate({ ...common, ...options })).completions.map(({ prompt_ids: ids }) => spelled(ids));

test("prompts have the run's system message, from its recipe or its data, and rows its template", async () => {
  const asked = (system, text) => `${system ? `system:${system}|` : ''}user:${text}|assistant:`;
  const file = at('tickets.csv');
  for (const [options, ...expected] of [
    [{ model: 'own', prompt: 'hi' }, asked('Sé breve.', 'hi')],
    [{ model: 'own', prompt: 'hi', system: '' }, asked('', 'hi')],
    [{ model, prompt: ['hi', 'ho'], system: 'S' }, asked('S', 'hi'), asked('S', 'ho')],
    [{ model: 'worded@0', prompt: 'hi' }, asked('Sort.', 'hi')],
    [{ model: 'worded', prompt: '{body}', template: true }, asked('Sort.', 'Ticket: {body}')],
    [{ model: 'worded', file }, asked('Sort.', 'Ticket: lost'), asked('Sort.', 'Ticket: late')],
  ])
    assert.deepEqual(await promptsOf(options), expected);
});

test('a file that is cut anywhere is finished to the same bytes', async () => {
  const request = { ...common, model, file: at('rows.jsonl'), samples: 2, out: at('new/out.jsonl') };
  const { completions } = await generate(request);
  const whole = readFileSync(request.out);
  assert.deepEqual(
    rowsIn(request.out).map((row) => [row.id, row.sample, row.original_completion, row.completion, row.finish]),
    completions.map(({ prompt, sample, text, finish }) => [prompt, sample, 'old', text, finish]),
  );
  assert.notEqual(completions[0].text, completions[1].text);
  const line = whole.indexOf('\n') + 1;
  for (const cut of [0, 5, whole.indexOf('é') + 1, line - 1, line, line + 90, whole.length - 1, whole.length]) {
    writeFileSync(request.out, whole.subarray(0, cut));
    const { resumed } = await generate(request);
    assert.deepEqual(
      [resumed, readFileSync(request.out)],
      [whole.toString('latin1', 0, cut).split('\n').length - 1, whole],
    );
  }
});

test("another's file, and one of other settings, prompts or weights, is refused and left as it is", async () => {
  const request = { ...common, model: 'own', file: at('rows.jsonl'), out: at('guarded.jsonl') };
  await generate(request);
  const refuses = async (changes, message) => {
    const { out } = { ...request, ...changes };
    const before = readFileSync(out);
    await assert.rejects(generate({ ...request, ...changes }), { name: 'UserError', message });
    assert.deepEqual(readFileSync(out), before);
  };
  await refuses({ temperature: 1 }, /made with other settings\./);
  await refuses({ model: 'own@0' }, /made with another model/);
  await refuses({ system: 'Other.' }, /made with other prompts\./);
  await refuses({ out: request.file }, /rlr generate did not write it/);
  writeFileSync(at('one.jsonl'), '{"id":0,"prompt":"é\u2028"}');
  await refuses({ out: at('one.jsonl') }, /rlr generate did not write it/);
  const whole = readFileSync(request.out, 'utf8');
  appendFileSync(request.out, 'my note');
  await refuses({}, /jsonl:4: this file has been changed/);
  writeFileSync(request.out, whole.slice(whole.indexOf('\n') + 1));
  await refuses({}, /has been changed/);
});

test('rows are trained on as they were generated, whatever replies the input had', async () => {
  const turns = [user('a'), { role: 'assistant', content: 'b' }, user('c')];
  const messages = [...turns, { role: 'assistant', content: 'old' }];
  for (const [index, row] of [
    { messages },
    { prompt: 'a', messages },
    { prompt: turns, reasoning_content: 'old' },
  ].entries()) {
    const [file, out] = [at(`in${index}.jsonl`), at(`out${index}.jsonl`)];
    writeFileSync(file, jsonLines([row]));
    const { completions } = await generate({ ...common, model, file, out });
    const { prompt, completion, completionMessages } = (await loadTask({ source: out }, quiet)).train.at(0);
    assert.equal(spelled(completions[0].prompt_ids), 'user:a|assistant:b|user:c|assistant:');
    assert.deepEqual([prompt, completion, completionMessages], [turns, completions[0].text, undefined]);
  }
});

test('a prompt that fills the context is an error when typed, and marked in a file', async () => {
  writeFileSync(at('long.jsonl'), jsonLines([{ prompt: 'x'.repeat(600) }, { prompt: 'y' }]));
  await generate({ ...common, model, file: at('long.jsonl'), out: at('long-out.jsonl') });
  const [long, short] = rowsIn(at('long-out.jsonl'));
  assert.deepEqual([long.completion, long.finish, typeof short.completion], [null, 'too-long', 'string']);
  for (const [options, message] of [
    [{ prompt: 'x'.repeat(600) }, /fills the model's context of 512/],
    [{ prompt: 'x', minP: 2 }, /--min-p must be from 0 to 1/],
    [{ prompt: 'x', out: at('x.csv') }, /JSON Lines/],
    [{ prompt: 'x', file: at('rows.jsonl') }, /either --prompt/],
  ])
    await assert.rejects(generate({ ...common, model, ...options }), { name: 'UserError', message });
});

test('min-p of 1 is greedy, in generate and in training', async () => {
  const textOf = async (options) =>
    (await generate({ ...common, model, prompt: 'hi', ...options })).completions[0].text;
  const greedy = await textOf({});
  assert.deepEqual(
    [await textOf({ temperature: 5, minP: 1 }), greedy === (await textOf({ temperature: 5 }))],
    [greedy, false],
  );
  const recipe = (rollout) => ({
    ...{ model, dataset: at('own.jsonl'), rewards: [{ type: 'random' }], train: { steps: 1 } },
    rollout: { prompts: 1, group: 4, max_tokens: 4, temperature: 5, ...rollout },
  });
  const kinds = async (name, rollout) => {
    // Equal completions teach nothing, which fails the run once they are on record.
    await train({ ...common, name, recipe: recipe(rollout) }).catch(({ message }) =>
      assert.match(message, /learned nothing/),
    );
    return new Set((await samples({ store: common.store, run: name })).samples.map(({ text }) => text)).size;
  };
  assert.deepEqual([await kinds('narrow', { min_p: 1 }), await kinds('wide', {})], [1, 4]);
});

test('a chat streams, remembers, keeps what a stopped reply had said, and forgets when it is full', async () => {
  await withConversation({ ...common, model: 'own', maxTokens: 20 }, async (conversation) => {
    const say = async (text, most = Infinity) => {
      const [pieces, stopper] = [[], new AbortController()];
      const onText = (piece) => pieces.push(piece) >= most && stopper.abort();
      const completion = await conversation.say(text, { onText, signal: stopper.signal });
      return { completion, pieces, said: pieces.join('').slice(0, -1) };
    };
    const first = await say('hi');
    const [alone] = (await generate({ ...common, model: 'own', prompt: 'hi', maxTokens: 20 })).completions;
    assert.deepEqual([first.said, first.pieces.length > 2], [alone.text, true]);
    const stopped = await say('on', 1);
    assert.equal(stopped.completion, undefined);
    assert.equal(
      spelled((await say('end')).completion.prompt_ids),
      `system:Sé breve.|user:hi|assistant:${first.said}|user:on|assistant:${stopped.said}|user:end|assistant:`,
    );
    const long = 'x'.repeat(440);
    assert.equal(spelled((await say(long)).completion.prompt_ids), `system:Sé breve.|user:${long}|assistant:`);
  });
});
