import assert from 'node:assert/strict';
import { test } from 'node:test';
import { chooseChecker } from '../../src/data/checkers.js';
import { gradeJson } from '../../src/grade/json.js';
import reward from '../../src/parts/reward/json.js';

const GOLD = '{"team": "billing", "order": {"id": 7, "items": ["a}", "b"]}, "note": null}';
const RIGHT = '{"note":null,"order":{"items":["a}","b"],"id":7.0},\n "team":"billing"}';
const verdicts = (text, gold = GOLD) => ['strict', 'lenient'].map((mode) => gradeJson(text, gold, mode).correct);

test('key order and spacing do not count, and the JSON may stand in a fence or in prose', () => {
  for (const text of [
    RIGHT,
    `Sure:\n\`\`\`json\n${RIGHT}\n\`\`\`\nThe form is {"team": "..."}.`,
    `A 5" {brace and [a bracket.\nNot {"team": "x"}, but ${RIGHT}, see [1].`,
    `<think>{"team": "x"}</think>${RIGHT}`,
  ])
    assert.deepEqual(verdicts(text), [true, true], text);
  for (const text of [`${RIGHT} or {"team": "x"}`, `<think>${RIGHT}`, RIGHT.slice(0, -1), `[${RIGHT}]`, ''])
    assert.deepEqual(verdicts(text), [false, false], text);
});

test('the lenient reading forgives case, quotes, extra fields and a null left out, and no wrong value', () => {
  for (const [from, to] of [
    ['billing', ' Billing'],
    ['7.0', '"7"'],
    ['"note":null,', ''],
    ['"id"', '"more":1,"id"'],
  ])
    assert.deepEqual(verdicts(RIGHT.replace(from, to)), [false, true], to);
  assert.deepEqual(verdicts(RIGHT.replace('"a}","b"', '"b","a}"')), [false, false]);
  assert.deepEqual(verdicts('{"id": 12345678901234567891}', '{"id": 12345678901234567890}'), [false, false]);
  assert.deepEqual(verdicts('{"id":12345678901234567890}', '{"id": 12345678901234567890}'), [true, true]);
  assert.deepEqual(verdicts('no', '{"note": null}'), [false, false]);
  assert.deepEqual(verdicts('Here: [{"b": 1, "a": 2}]', '[{"a": 2, "b": 1}]'), [true, true]);
});

test('each field is a check, and the reward pays their share, less for extra fields', async () => {
  const text = '{"team": "billing", "order": {"id": 8}, "note": null, "constructor": 1}';
  const { checks, reason } = gradeJson(text, GOLD, 'strict');
  assert.deepEqual(
    checks.map(({ name, passed }) => `${name} ${passed}`),
    ['team true', 'order.id false', 'order.items false', 'note true'],
  );
  assert.equal(reason, 'differs in order.id, order.items; adds constructor');
  const completions = [GOLD, 'billing'].map((answer) => ({ text, problem: { answer } }));
  for (const [credit, value] of Object.entries({ each: 2 / 5, all: 0 })) {
    const scores = await (await reward.create({ credit, extract: 'strict' })).score(completions, {});
    assert.deepEqual([scores[0].value, scores[1].value], [value, null]);
  }
});

test('it is chosen for objects, and not for intervals or sets', () => {
  const chosen = (answer) => chooseChecker([{ prompt: '?', answer, columns: {} }]);
  assert.deepEqual([GOLD, `[${GOLD}]`, '[1, 2]', '{1, 2}'].map(chosen), ['json', 'json', 'math', 'math']);
});
