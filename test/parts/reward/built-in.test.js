import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { gradeF1 } from '../../../dist/grade/text.js';
import { builtInParts } from '../../../dist/parts/catalog.js';
import { printable } from '../../../dist/util/terminal-text.js';
import { scratch } from '../../support/scratch.js';
import { create, scoreWith, userError, values } from './support.js';

/** `table` pairs each reply with the value that it should earn. */
async function assertPays(t, type, options, row, table) {
  const scores = await scoreWith(
    t,
    type,
    options,
    table.map(([text]) => ({ ...row, text })),
  );
  assert.deepEqual(
    table.map(([text], index) => [text, scores[index].value]),
    table,
  );
  for (const { reason } of scores) assert.ok(reason);
  return scores;
}

test('every option of every reward is described, and none takes a key of the recipe', () => {
  for (const { type, options } of builtInParts('reward')) {
    for (const [key, schema] of Object.entries(options.properties)) {
      assert.ok(schema.description, `${type}.${key}`);
      assert.ok(!['type', 'name', 'weight', 'when', 'outcome', 'remove'].includes(key), `${type}.${key}`);
    }
  }
});

test('a row with no gold answer has a missing reward, not a zero', async (t) => {
  const needGold = {
    math: {},
    exact: {},
    choice: {},
    f1: {},
    'cosine-length': { max_tokens: 9 },
    regex: { pattern: '.*', pays: 'answer' },
  };
  for (const [type, options] of Object.entries(needGold)) {
    for (const result of await scoreWith(t, type, options, [{ answer: null }, { answer: ' ' }])) {
      assert.deepEqual(result, { value: null, reason: 'the row has no gold answer', lacksGold: true }, type);
    }
  }
});

test('math pays a declared answer, and an undeclared one only when lenient', async (t) => {
  const [paid] = await assertPays(t, 'math', {}, { answer: '12' }, [
    ['So \\boxed{12}', 1],
    ['So \\boxed{13}', 0],
    ['We get 5 and then 12', 0],
    ['<think>Perhaps \\boxed{12}', 0],
  ]);
  assert.equal(paid.extracted, '12');
  await assertPays(t, 'math', {}, { answer: '\\boxed{}' }, [['\\boxed{}', null]]);
  await assertPays(t, 'math', { extract: 'lenient' }, { answer: '12' }, [['We get 5 and then 12', 1]]);
});

test('choice pays for the gold letter', async (t) => {
  await assertPays(t, 'choice', {}, { answer: 'B', facts: { choices: ['red', 'green', 'blue'] } }, [
    ['The answer is B.', 1],
    ['The answer is green.', 1],
    ['The answer is C.', 0],
  ]);
  await assertPays(t, 'choice', {}, { answer: 'D', facts: { choices: ['red', 'green'] } }, [
    ['The answer is D.', null],
  ]);
});

test('an alias of the gold answer is paid too', async (t) => {
  const row = { answer: 'New York', facts: { aliases: ['NYC', 'New York City'] } };
  await assertPays(t, 'exact', {}, row, [
    ['nyc', 1],
    ['Boston', 0],
  ]);
  await assertPays(t, 'f1', {}, row, [['City', 0.5]]);
});

test('exact forgives presentation and nothing else', async (t) => {
  await assertPays(t, 'exact', {}, { answer: 'New York' }, [
    [' new  york\n', 1],
    ['**New York**.', 1],
    ['It is a big city.\nThe answer is New York.', 1],
    ['<think>Boston?</think><answer>New York</answer>', 1],
    ['\\boxed{\\text{New York}}', 1],
    ['New York or Boston', 0],
    ['Let me see.\nNew York', 0],
    ['<think>New York', 0],
    ['', 0],
  ]);
  await assertPays(t, 'exact', { extract: 'lenient' }, { answer: 'New York' }, [['Let me see.\nNew York', 1]]);
  await assertPays(t, 'exact', {}, { answer: 'St. Louis' }, [
    ['The answer is St. Louis.', 1],
    ['The answer is St. Paul.', 0],
  ]);
  await assertPays(t, 'exact', { ignore_case: false }, { answer: 'Co' }, [
    ['Co', 1],
    ['CO', 0],
  ]);
  await assertPays(t, 'exact', {}, { answer: '-3.5' }, [
    ['-3.5', 1],
    ['3.5', 0],
    ['-35', 0],
  ]);
  await assertPays(t, 'exact', {}, { answer: 'a\nb' }, [
    ['a\nb\n', 1],
    ['b', 0],
  ]);
});

test('f1 counts each shared word once', async (t) => {
  await assertPays(t, 'f1', {}, { answer: 'the Eiffel Tower' }, [
    ['Eiffel tower!', 1],
    ['The answer is a tower', 2 / 3],
    ['tower tower tower', 2 / 5],
    ['Louvre', 0],
    ['', 0],
  ]);
  await assertPays(t, 'f1', {}, { answer: 'A' }, [
    ['A', 1],
    ['the', 0],
  ]);
  assert.equal(gradeF1('Paris London', 'Paris', 'strict').correct, false);
  assert.equal(gradeF1('Gustave Eiffel', 'Alexandre Gustave Eiffel', 'strict').correct, true);
});

test('format pays for each of its styles', async (t) => {
  await assertPays(t, 'format', {}, {}, [
    ['\\boxed{4}', 1],
    ['1+3=4\nA:4', 1],
    ['#### 4', 1],
    ['Maybe 4', 0],
    ['<think>\\boxed{4}', 0],
  ]);
  await assertPays(t, 'format', {}, { answer: '1,200' }, [
    ['\\boxed{12} \\boxed{13}', 0],
    ['#### 12\nThe answer is 13.', 0],
    ['\\boxed{0.5}, that is \\boxed{\\frac12}', 1],
  ]);
  await assertPays(t, 'format', {}, { answer: '1, -2' }, [
    ['\\boxed{12} and \\boxed{13}', 1],
    ['\\boxed{1} \\boxed{-2} \\boxed{3}', 0],
  ]);
  await assertPays(t, 'format', { style: 'boxed' }, {}, [
    ['\\boxed{\\frac{1}{2}}.', 1],
    ['\\boxed{\\frac{1}{2}', 0],
    ['\\boxed{ }', 0],
    ['<think>\\boxed{4}</think>#### 4', 0],
  ]);
  await assertPays(t, 'format', { style: 'answer' }, {}, [
    ['Easy. <answer>4</answer>\n', 1],
    ['<answer>4</answer><answer>5</answer>', 0],
    ['<answer>4</answer> or 5', 0],
  ]);
  await assertPays(t, 'format', { style: 'think' }, {}, [
    ['<think>\nhm\n</think>\n4', 1],
    ['<think></think>4', 0],
    ['<think>hm</think>', 0],
    ['So <think>hm</think>4', 0],
    ['<think>hm</think>4</think>4', 0],
  ]);
  await assertPays(t, 'format', { style: 'think-answer' }, {}, [
    ['<think>hm</think>\n<answer>4</answer>', 1],
    ['<think>hm</think> so <answer>4</answer>', 0],
    ['<answer>4</answer>', 0],
  ]);
});

test('length prefers the shorter reply, with or without tokens and a limit', async (t) => {
  const rows = [2, 8, 9].map((count) => ({ tokens: Array(count).fill(0) }));
  assert.deepEqual(values(await scoreWith(t, 'length', {}, rows, { maxTokens: 8 })), [0.75, 0, 0]);
  assert.deepEqual(values(await scoreWith(t, 'length', { max: 16 }, rows, { maxTokens: 8 })), [0.875, 0.5, 0.4375]);
  await assertPays(t, 'length', {}, {}, [
    ['', 1],
    ['x'.repeat(4000), 0.5],
    ['x'.repeat(12000), 0.25],
  ]);
  await assertPays(t, 'length', { unit: 'words', max: 4 }, {}, [[' one\ntwo three ', 0.25]]);
  await assertPays(t, 'length', { unit: 'characters', max: 4 }, {}, [['a😀', 0.5]]);
});

test("repetition, overlong and cosine-length give TRL's values", async (t) => {
  const { answer, texts, tokens, cases } = JSON.parse(
    readFileSync(join(import.meta.dirname, '../../fixtures/rewards/trl.json')),
  );
  const rows = texts.map((text, index) => ({ text, answer, tokens: tokens[index] }));
  for (const { type, options, values: expected } of cases) {
    const found = values(await scoreWith(t, type, options, rows));
    const close = (value, index) => value !== null && Math.abs(value - expected[index]) < 1e-12;
    assert.ok(found.every(close), `${type} ${JSON.stringify(options)}: ${found} against ${expected}`);
  }
});

test("overlong and cosine-length take the rollouts' limit, and are missing without one", async (t) => {
  const rows = [{ text: '\\boxed{1}', answer: '1', tokens: Array(90).fill(0) }];
  assert.deepEqual(values(await scoreWith(t, 'overlong', {}, rows, { maxTokens: 100 })), [-0.5]);
  assert.deepEqual(values(await scoreWith(t, 'cosine-length', {}, rows, { maxTokens: 180 })), [0.75]);
  for (const type of ['overlong', 'cosine-length']) {
    const [{ value, reason }] = await scoreWith(t, type, {}, rows);
    assert.equal(value, null);
    assert.match(reason, /set max_tokens/);
  }
  await assert.rejects(create(t, 'overlong', { max_tokens: 10, buffer: 11 }), userError(/buffer of 11/));
});

test('repetition counts words where there are no tokens', async (t) => {
  await assertPays(t, 'repetition', { ngram: 2 }, {}, [
    ['go on Go on go', -0.5],
    ['go', 0],
  ]);
});

test('regex pays for a match, or for capturing the gold answer', async (t) => {
  await assertPays(t, 'regex', { pattern: '^yes', flags: 'i' }, {}, [
    ['Yes', 1],
    ['yes', 1],
    ['oh yes', 0],
  ]);
  const [paid] = await assertPays(t, 'regex', { pattern: '=> (\\d+)', pays: 'answer' }, { answer: '7' }, [
    ['=> 3, no: => 7', 1],
    ['=> 7, no: => 3', 0],
    ['<think>=> 7</think>', 0],
  ]);
  assert.equal(paid.extracted, '7');
});

test('regex refuses a pattern that is broken, or written for Python', async (t) => {
  await assert.rejects(create(t, 'regex', { pattern: '(' }), userError(/Unterminated group/));
  await assert.rejects(create(t, 'regex', { pattern: 'end\\Z' }), userError(/JavaScript has no \\Z/));
  await assert.rejects(create(t, 'regex', { pattern: '\\p{L}' }), userError(/flags: u/));
  await assertPays(t, 'regex', { pattern: 'C:\\\\Apps' }, {}, [['C:\\Apps', 1]]);
});

test('a pattern that backtracks without end costs only its own row', async (t) => {
  const pattern = '^(a+)+$';
  for (const [type, options, wrap] of [
    ['regex', { pattern }, String],
    ['json-schema', { schema: { pattern } }, JSON.stringify],
  ]) {
    const scores = await scoreWith(t, type, { ...options, timeout: 0.3 }, [wrap(`${'a'.repeat(60)}!`), wrap('aaa')]);
    assert.deepEqual(values(scores), [null, 1]);
    assert.match(scores[0].reason, /^timed out/);
  }
});

test('json-schema takes its schema in place, from a file or from a column', async (t) => {
  const schema = { type: 'object', required: ['age'], properties: { age: { type: 'integer' } } };
  const file = join(
    scratch({ 's.json': JSON.stringify({ $schema: 'http://json-schema.org/draft-07/schema#', ...schema }) }),
    's.json',
  );
  const table = [
    ['{"age": "3"}', 0],
    ['{"age": 3}', 1],
    ['<think>hm</think>```json\n{"age": 3}\n```', 1],
    ['Here: {"age": 3}', 0],
  ];
  const [wrong] = await assertPays(t, 'json-schema', { schema }, {}, table);
  assert.equal(wrong.reason, '/age must be integer');
  await assertPays(t, 'json-schema', { file }, {}, table);
  await assertPays(t, 'json-schema', { column: 'shape' }, { columns: { shape: JSON.stringify(schema) } }, table);
  await assertPays(t, 'json-schema', { schema, extract: 'lenient' }, {}, [['Here: {"age": 3, "pets": []}.', 1]]);
  await assertPays(t, 'json-schema', {}, {}, [
    ['[1]', 1],
    ['[1', 0],
    ['', 0],
  ]);
});

test('json-schema never scores against a bad schema', async (t) => {
  await assert.rejects(create(t, 'json-schema', { schema: { type: 'strnig' } }), userError(/cannot use its schema/));
  await assert.rejects(create(t, 'json-schema', { schema: {}, column: 'shape' }), userError(/only one of/));
  const rows = [{ text: '1' }, { text: '1', columns: { shape: { type: 'strnig' } } }];
  assert.deepEqual(values(await scoreWith(t, 'json-schema', { column: 'shape' }, rows)), [null, null]);
});

test('printable shows what a terminal would obey', () => {
  assert.equal(printable('a\x1b[2J\tb\r\nc\rd\x9b\u202eé'), 'a\\x1b[2J\tb\nc\\x0dd\\x9b\\u202eé');
});
