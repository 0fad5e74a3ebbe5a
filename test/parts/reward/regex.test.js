import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertPays } from './pays.js';
import { create, scoreWith, userError, values } from './support.js';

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
