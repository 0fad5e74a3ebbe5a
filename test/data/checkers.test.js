import assert from 'node:assert/strict';
import { test } from 'node:test';
import { dryRun } from '../../dist/train/dry-run.js';
import { scratch } from '../support/scratch.js';
import { fileWith, jsonl, pairs, quiet, taskOf, userError } from './helpers.js';

const WHOLE = { validation: 0, test: 0 };
const rowsOf = (answers, length = 24) =>
  Array.from({ length }, (_, at) => ({ question: `Item ${at}?`, answer: answers[at % answers.length] }));

const FILES = [
  ['choice', ['(A)', '(B)', '(C)']],
  ['choice', ['(B)', '(K)', '(R)']],
  ['math', ['4', '\\frac{1}{2}', '7 km']],
  ['math', ['T', 'F']],
  ['math', ['A', 'B', '12']],
  ['exact', ['Oslo', 'Lima']],
  ['exact', ['] )', ') ]', ']', '} >']],
  ['exact', ['03/04/2021', '04/03/2021']],
  ['exact', ['2021-03-04', '2021-04-03']],
  ['exact', ['3 1 2', '4 5 6', '10 200 300']],
  ['none', [undefined]],
];
const ODD_ROWS = [
  { answer: 'Monsters, Inc' },
  { answer: '17' },
  { answer: '(D)' },
  { answer: '> ]' },
  { answer: undefined, instruction_id_list: ['punctuation:no_comma'], kwargs: [{}] },
];

for (const [checker, answers] of FILES) {
  test(`golds such as ${answers.join(' and ')} get ${checker}, whatever one row holds`, async () => {
    for (const odd of ODD_ROWS) {
      const task = await taskOf([...rowsOf(answers), { question: 'The odd one?', ...odd }], WHOLE);
      assert.equal(task.checker, checker, JSON.stringify(odd));
      assert.deepEqual(
        task.rejected.filter(({ line }) => line !== 25),
        [],
      );
      if (checker === 'none') continue;
      for (const problem of task.train)
        for (const given of new Set([problem.answer, ...answers]))
          assert.equal(
            task.check(`So the answer is ${given}`, problem, 'strict').correct,
            given.replace(/^\((\w)\)$/, '$1') === problem.answer.replace(/^\((\w)\)$/, '$1'),
            `${given} for ${problem.answer}`,
          );
    }
  });
}

test('one row with other columns leaves the rest of the file as it was read', async () => {
  const CALL = '<tool_call>\n{"name": "add", "parameters": {}}\n</tool_call>';
  const odds = [
    { prompt: 'Odd?', answer: '3' },
    { question: 'Odd?', solution: '3' },
    { question: 'Odd?', label: CALL },
    { question: 'Odd?', label: '3', steps: ['One.'] },
    { question: 'Odd?', chosen: 'Yes.', rejected: 'No.' },
    { question: 'Odd?', label: 'A', choices: ['x', 'y'] },
    {
      messages: [
        { role: 'user', content: 'Odd?' },
        { role: 'assistant', content: 'Yes.' },
      ],
    },
  ];
  const rows = rowsOf(['4', '5']).map(({ question, answer }) => ({ question, label: answer }));
  for (const odd of odds) {
    const { checker, train, rejected } = await taskOf([...rows, odd], WHOLE);
    const read = [checker, pairs(train.slice(0, rows.length)), train.length + rejected.length];
    assert.deepEqual(read, ['math', rows.map(Object.values), rows.length + 1], JSON.stringify(odd));
  }
});

test('one gold that is a number does not turn the texts of options into indices', async () => {
  const rows = rowsOf(['0', '1']).map((row) => ({ ...row, choices: ['1', '0'] }));
  const { train } = await taskOf([...rows, { question: 'Odd?', answer: 1, choices: ['1', '0'] }], WHOLE);
  assert.deepEqual([train[0].answer, train[1].answer], ['B', 'A']);
});

test('the answer cue follows most prompts, not the first', async () => {
  const cueOf = async (asks) => {
    const rows = rowsOf(['1']).map((row, at) => ({
      ...row,
      question: row.question + (asks(at) ? ' Use \\boxed{}.' : ''),
    }));
    return (await taskOf(rows, WHOLE)).answerCue;
  };
  assert.equal(await cueOf((at) => at === 0), 'The answer is');
  assert.equal(await cueOf((at) => at > 0), 'The answer is \\boxed{');
});

test('a gold that its checker would not accept is rejected, with the reason', async () => {
  const reasonOf = async (answers, answer, spec) =>
    (await taskOf([...rowsOf(answers), { question: 'Odd?', answer }], { ...WHOLE, ...spec })).rejected[0]?.reason;
  assert.match(await reasonOf(['A', 'B'], 'Monsters, Inc'), /"Monsters, Inc" names no option/);
  assert.match(await reasonOf(['1'], 'yes} or {no'), /"math" would not accept its own text, in a box/);
  assert.match(await reasonOf(['1'], '5 (or more)'), /would not accept \\boxed\{5\} for the answer "5 \(or more\)"/);
  for (const checker of ['exact', 'f1', 'qa'])
    assert.match(await reasonOf(['Oslo'], '<think>Lima', { checker }), /would not accept its own text/);
  for (const gold of ['2 million', '3(x+y)', '4 (n)']) assert.equal(await reasonOf(['1'], gold), undefined, gold);
  for (const gold of ['<think>Hm.</think>Lima', 'Two\nlines']) assert.equal(await reasonOf(['Oslo'], gold), undefined);
});

test('in an exam, a letter is graded as an option, and several letters are left out', async () => {
  const rows = rowsOf(['B', '3/2', 'AC', '7'], 8).map(({ question, answer }) => ({
    question: /\d/.test(answer) ? question : `${question}\nA. $1$\nB. $2$\nC. $3$`,
    answer,
  }));
  const { checker, train, check, rejected } = await taskOf(rows, WHOLE);
  assert.equal(checker, 'math');
  assert.deepEqual(
    rejected.map(({ reason }) => reason),
    Array(2).fill('the answer "AC" names several options'),
  );
  const paid = (reply) => [0, 1].map((at) => check(reply, train.at(at), 'strict').correct);
  assert.deepEqual(paid('故选B。'), [true, false]);
  assert.deepEqual(paid('\\boxed{1.5}'), [false, true]);
});

test('the dry run refuses a main reward that can pay no gold of the file', async () => {
  const tried = (answers, type) => {
    const recipe = {
      model: { shape: { layers: 1, width: 16, heads: 2, mlp: 16, context: 64 } },
      dataset: { source: fileWith('rows.jsonl', jsonl(rowsOf(answers))) },
      rewards: [{ type }, { type: 'format', weight: 0.1 }],
      rollout: { max_tokens: 8 },
    };
    return dryRun({ recipe: fileWith('recipe.yaml', JSON.stringify(recipe)), store: scratch(), ...quiet });
  };
  await assert.rejects(
    tried(['] )', '> ]'], 'math'),
    userError(/"math" would pay no right completion.*\{type: exact\}/),
  );
  await assert.rejects(tried([...Array(23).fill('] )'), '3'], 'math'), userError(/no right completion to most/));
  await assert.rejects(
    tried(['3', '40'], 'choice'),
    userError(/"choice" would pay no right completion.*\{type: math\}/),
  );
  assert.equal((await tried(['A', 'B'], 'math')).dataset.rows, 24);
});
