import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { constraintsProblem, gradeConstraints } from '../../../dist/grade/constraints.js';
import { cases } from '../../fixtures/rewards/ifeval-cases.js';
import { needsSharedData, sharedData } from '../../support/needs.js';
import { scoreWith, values } from './support.js';

const follows = (id, kwargs, reply) =>
  gradeConstraints(reply, { instruction_id_list: [id], kwargs: [kwargs] }, 'strict').correct;

test("all 25 instructions give lm-eval's verdicts, strict and loose", () => {
  const recorded = JSON.parse(readFileSync(join(import.meta.dirname, '../../fixtures/rewards/ifeval-verdicts.json')));
  assert.equal(new Set(cases.map((row) => row.instruction_id_list[0])).size, 25);
  const differences = [];
  for (const [label, verdicts] of Object.entries(recorded)) {
    assert.match(verdicts.strict, /01/, `${label} needs replies that pass and fail`);
    for (const [index, row] of cases.filter((row) => row.label === label).entries()) {
      for (const mode of ['strict', 'lenient']) {
        // Loosely read, such a completion is a bare divider, which lm-eval takes to be in every language.
        if (mode === 'lenient' && label.startsWith('language') && /^.*\n[*\n]+\n.*$/.test(row.reply)) continue;
        const { correct } = gradeConstraints(row.reply, row, mode);
        if (correct !== (verdicts[mode][index] === '1')) differences.push([label, mode, row.reply, correct]);
      }
    }
  }
  assert.deepEqual(differences, []);
});

test('where lm-eval departs from the instruction, rlr follows the instruction', () => {
  const hashes = { letter: '#', let_relation: 'at least', let_frequency: 2 };
  assert.equal(follows('keywords:letter_frequency', hashes, '#1 #2'), true);
  assert.equal(follows('keywords:existence', { keywords: ['a.c'] }, 'abc'), false);
  assert.equal(follows('language:response_language', { language: 'de' }, '12345'), false);
});

test('the language is that of most of the completion, not of its opening', () => {
  const english = 'The river runs under the old bridge and then it meets the sea. ';
  const german = 'Der Fluss fließt unter der alten Brücke hindurch und mündet später in das Meer. ';
  assert.equal(follows('language:response_language', { language: 'de' }, english.repeat(7) + german.repeat(20)), true);
  assert.equal(follows('language:response_language', { language: 'de' }, german.repeat(6) + english.repeat(25)), false);
});

test('a few words of English are English, and a few of another script are not', () => {
  for (const text of ['yes', 'any questions?', 'meet me at the place'])
    assert.equal(follows('change_case:english_lowercase', {}, text), true, text);
  const texts = { zh: '你好', ko: '안녕하세요' };
  for (const [language, text] of Object.entries(texts)) {
    assert.equal(follows('language:response_language', { language }, text), true, text);
    assert.equal(follows('language:response_language', { language: 'en' }, text), false, text);
  }
});

test('the reward pays for all instructions or for each, and ignores closed reasoning', async (t) => {
  const columns = {
    instruction_id_list: ['punctuation:no_comma', 'startend:quotation'],
    kwargs: '[{"letter": null}, {}]',
  };
  const rows = ['<think>Well, hm.</think>"Yes"', '"Well, yes"', '<think>"Yes"'].map((text) => ({ text, columns }));
  const scores = await scoreWith(t, 'constraints', {}, rows);
  assert.deepEqual(values(scores), [1, 0, 0]);
  assert.equal(scores[1].reason, 'breaks punctuation:no_comma');
  assert.deepEqual(values(await scoreWith(t, 'constraints', { credit: 'each' }, rows)), [1, 0.5, 0]);
});

test('instructions that cannot be read give a missing reward that says why', async (t) => {
  const faults = [
    [{}, /instruction_id_list/],
    [{ instruction_id_list: ['punctuation:no_coma'] }, /Did you mean "punctuation:no_comma"/],
    [{ instruction_id_list: ['punctuation:no_comma'], kwargs: [] }, /one entry for each/],
    [
      { instruction_id_list: ['length_constraints:number_words'], kwargs: [{ num_words: 3, relation: 'about' }] },
      /"relation"/,
    ],
    [{ instruction_id_list: ['language:response_language'], kwargs: [{ language: 'xx' }] }, /cannot detect/],
  ];
  for (const [columns, expected] of faults) {
    const [{ value, reason }] = await scoreWith(t, 'constraints', {}, [{ text: 'Yes', columns }]);
    assert.equal(value, null);
    assert.match(reason, expected);
  }
});

test('every row of IFEval can be checked', needsSharedData(), () => {
  const rows = readFileSync(join(sharedData, 'ifeval/input_data.jsonl'), 'utf8').trim().split('\n').map(JSON.parse);
  assert.equal(rows.length, 541);
  assert.deepEqual(rows.map(constraintsProblem).filter(Boolean), []);
});
