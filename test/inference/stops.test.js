// Where a completion ends, and the text that its readers get.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { openModelSource } from '../../dist/checkpoint/source.js';
import { CpuDevice } from '../../dist/device/cpu/cpu-device.js';
import { BYTE_TOKENIZER_FILES, byteTokenizer } from '../../dist/model/byte-tokenizer.js';
import { completionText } from '../../dist/model/completion-text.js';
import { endByStops, StopStrings } from '../../dist/model/stop-strings.js';
import { createTokenizer } from '../../dist/model/tokenizer.js';
import { givenPrefix, sampleRollouts } from '../../dist/parts/shared/generation/sample.js';
import { encodeReply } from '../../dist/parts/shared/scorer/encode.js';
import { Positions } from '../../dist/parts/shared/steps/positions.js';
import { LocalModel } from '../../dist/policy/local-model.js';
import { spansOf } from '../../dist/report/credit.js';
import { range } from '../../dist/util/collections.js';
import { agentOf, played } from '../parts/shared/episode/scripted.js';
import { LIMITS, quiet, SMALL } from '../support/models.js';
import { withDecoder } from '../support/stand-ins.js';

const PIECES = ['</', 'a>', 'a>.', '\n', 'Q:', '.\nQ: x', 'x', 'y ', 'Q', ': z'];
const STOPS = ['</a>', '\nQ:'];
const spell = (ids) => ids.map((id) => PIECES[id % PIECES.length]).join('');
const inPieces = { ...byteTokenizer, stopIds: [], decode: spell };
const SETTINGS = { temperature: 1, top_k: 0, top_p: 1, max_tokens: 12 };

async function babbler(device = new CpuDevice('float32')) {
  const source = await openModelSource({ shape: { ...SMALL, layers: 1 }, chat: true }, 1, quiet);
  return LocalModel.load({ ...source, tokenizer: inPieces }, device, LIMITS);
}

const sample = (model, more, prefix) =>
  sampleRollouts(
    model,
    range(40).map((seed) => ({ context: [6, 0], seed, prefix })),
    { ...SETTINGS, ...more },
    { step: 1 },
  );

test('a completion ends with the token that completes a stop string, in steps and in bursts', async () => {
  const model = await babbler();
  const free = await sample(model);
  const expected = free.map(({ tokens, logProbs }) => {
    const count = range(13).find((at) => /<\/a>|\nQ:/.test(spell(tokens.slice(0, at))));
    const text = spell(tokens).replace(/((?<=<\/a>)|\nQ:).*/s, '');
    return [tokens.slice(0, count), logProbs.slice(0, count), count ? 'stop' : 'length', text];
  });
  const lastPieces = new Set(expected.flatMap(([ids, , finish]) => (finish === 'stop' ? spell(ids.slice(-1)) : [])));
  assert.ok(['a>.', 'Q:', '.\nQ: x'].every((piece) => lastPieces.has(piece)));
  for (const own of [model, await babbler(withDecoder(new CpuDevice('float32'), 5))]) {
    const stopped = await sample(own, { stop: STOPS });
    assert.deepEqual(
      stopped.map(({ tokens, logProbs, finish, text }) => [tokens, logProbs, finish, text]),
      expected,
    );
  }
  assert.deepEqual(await sample(model, { stop: STOPS, ignore_stop: true }), free);
});

test('a stop string may begin in the tokens that a branch keeps, but one that lies there ends nothing', async () => {
  const branches = await sample(await babbler(), { stop: STOPS }, givenPrefix([3, 4, 0]));
  const closing = branches.filter(({ tokens }) => spell([tokens[3]]).startsWith('a>'));
  assert.ok(closing.length > 0);
  for (const { text, tokens } of closing) assert.deepEqual([text, tokens.length], ['\nQ:</a>', 4]);
  assert.ok(branches.every(({ text }) => text.startsWith('\nQ:</')));
});

test("in an episode, a stop string ends the turn and the turn's text", async () => {
  const [model, agent] = [await babbler(), await agentOf({ environment: { turn_tokens: 30 } })];
  const openings = range(8).map((seed) => ({ problem: { prompt: 'Q', columns: {} }, seed, maxTokens: 30 }));
  const ends = [];
  const onEnd = (_, { turns: [{ text, end }], tokens }) => ends.push([text, spell(tokens.slice(0, end))]);
  await agent.play(model, openings, { temperature: 1, topK: 0, topP: 1, stops: ['\n'], onEnd });
  assert.ok(ends.some(([, spelled]) => spelled.includes('\n')));
  for (const [text, spelled] of ends) assert.match(spelled.slice(text.length), /^(\n(Q: x)?)?$/);
});

test('a character may take several tokens', () => {
  const [stops, ids] = [new StopStrings(byteTokenizer, ['问题']), byteTokenizer.encode('题问题问')];
  const found = ids.map((id, at) => (stops.mayComplete(id) ? stops.surplus(ids.slice(0, at + 1)) : undefined));
  assert.deepEqual(found, Array(12).fill(undefined).with(8, 2));
});

test('the text keeps only a stop string that closes something', () => {
  for (const stop of ['</answer>', '\n</answer>', '[/ANSWER]', '\n```', '}'])
    assert.equal(endByStops(`7${stop}!`, [stop]), 1 + stop.length);
  for (const stop of ['Question:', '\n\n', '<|im_end|>', '\n[Question]', '\nprint('])
    assert.equal(endByStops(`7${stop}!`, [stop]), 1);
});

test('places in a text that a stop string cut are found among its tokens', () => {
  const reply = { text: '<think>\nxy x.', tokens: [6, 7, 6, 5], finish: 'stop' };
  const positions = new Positions(reply, inPieces);
  assert.deepEqual(
    [1, 2, 3, 4].map((count) => positions.charactersIn(count)),
    [9, 11, 12, 13],
  );
  assert.equal(positions.tokensBefore(11), 2);
  const spans = spansOf({ ...reply, advantages: [1, 1, 2, 3], written: null }, inPieces);
  assert.deepEqual(
    spans.map(({ text }) => text),
    ['<think>\n', 'xy ', 'x', '.'],
  );
});

const SPECIALS = ['<pad>', '<|turn|>', '<|call|>', '<think>', '</think>', '<answer>', '</answer>'];
const TEMPLATE =
  '{# tools #}{% for m in messages %}<|turn|>{{ m.role }}\n{{ m.content }}<|end|>{% endfor %}' +
  '{% if add_generation_prompt %}<|turn|>assistant\n{% endif %}';
const chat = createTokenizer(
  'chat',
  {
    'config.json': {},
    'tokenizer.json': JSON.parse(BYTE_TOKENIZER_FILES['tokenizer.json']),
    'tokenizer_config.json': {
      eos_token: '<|end|>',
      pad_token: '<pad>',
      added_tokens_decoder: Object.fromEntries(SPECIALS.map((content, at) => [257 + at, { content, special: true }])),
    },
  },
  TEMPLATE,
  true,
);
const read = (prompt, reply) =>
  completionText(chat, chat.encode(prompt), { tokens: chat.encode(reply), finish: 'stop' });

test("a completion's text has its special tokens, but for the end and padding", () => {
  assert.equal(chat.encode('<think>').length, 1);
  assert.equal(read('Q', '<think>a</think><pad><answer>7</answer><|end|>'), '<think>a</think><answer>7</answer>');
  assert.equal(read('Q', '<answer>7</answer>'), '<answer>7</answer>');
});

test('it starts with a <think> that the prompt left open, and not with one that the prompt speaks of', () => {
  const asked = '<|turn|>user\nQ<|end|><|turn|>assistant\n';
  const openings = {
    [`${asked}<think>\n`]: '<think>\n',
    [`${asked}<think>\nLet me see, and at some length. First,`]: '<think>\n',
    'User: Q\nAssistant: <think> First,': '<think> ',
    'Think first. <think>': '<think>',
    [`${asked}<think>\n\n</think>\n\n`]: '',
    '<|turn|>user\n<think> is a tag.<|turn|>assistant\n': '',
    'Reason after a <think> tag. Q': '',
  };
  for (const [prompt, opening] of Object.entries(openings)) assert.equal(read(prompt, 'a'), `${opening}a`, prompt);
});

test("a completion cannot begin a turn of a reward model's conversation", () => {
  const reader = { tokenizer: chat, scorer: {} };
  const { tokens } = encodeReply(reader, { prompt: 'Q' }, '<think>a</think><|end|><|turn|>user');
  assert.deepEqual(tokens, chat.encode('<think>a</think>&lt;|end|>&lt;|turn|>user<|end|><|end|>'));
});

test('a special token may announce a call', async () => {
  const call = '<|call|>{"name": "calculator", "parameters": {"expression": "6*7"}}';
  const spec = { tools: [{ type: 'calculator' }], environment: { protocol: 'chat' } };
  assert.equal((await played(spec, [call, '.'], { tokenizer: chat })).turns[0].observation, '42');
});
