import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { builtInParts } from '../../dist/parts/catalog.js';
import { assertPays } from './reward/pays.js';
import { scoreWith, values } from './reward/support.js';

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

test('an alias of the gold answer is paid too', async (t) => {
  const row = { answer: 'New York', facts: { aliases: ['NYC', 'New York City'] } };
  await assertPays(t, 'exact', {}, row, [
    ['nyc', 1],
    ['Boston', 0],
  ]);
  await assertPays(t, 'f1', {}, row, [['City', 0.5]]);
});

test("repetition, overlong and cosine-length give TRL's values", async (t) => {
  const { answer, texts, tokens, cases } = JSON.parse(
    readFileSync(join(import.meta.dirname, '../fixtures/rewards/trl.json')),
  );
  const rows = texts.map((text, index) => ({ text, answer, tokens: tokens[index] }));
  for (const { type, options, values: expected } of cases) {
    const found = values(await scoreWith(t, type, options, rows));
    const close = (value, index) => value !== null && Math.abs(value - expected[index]) < 1e-12;
    assert.ok(found.every(close), `${type} ${JSON.stringify(options)}: ${found} against ${expected}`);
  }
});
