import assert from 'node:assert/strict';
import { test } from 'node:test';
import { problemsFromRows } from '../../dist/data/columns.js';
import { loadTask } from '../../dist/data/task.js';
import { fileWith, listening, pairs, quiet, taskOf, userError } from './helpers.js';

const user = (content) => ({ role: 'user', content });
const first = async (row, spec) => (await taskOf([row], spec)).train[0];

const LAYOUTS = {
  'any letter case': [{ Question: 'q', 'Ground Truth': 0 }, 'q', '0'],
  GSM8K: [{ question: 'q', answer: 'Work.\n#### 12' }, 'q', '12'],
  'a bare solution': [{ prompt: [user('q')], solution: '\\frac{1}{2}' }, [user('q')], '\\frac{1}{2}'],
  'a worked solution': [{ problem: 'q', solution: 'So $\\boxed{\\frac{1}{2}}$.' }, 'q', '\\frac{1}{2}'],
  'a label': [{ input: 'q', label: '7' }, 'q', '7'],
  Alpaca: [{ instruction: 'Add.', input: '1 2', output: '3' }, 'Add.\n\n1 2', '3'],
  'a passage': [{ Body: 'Al has 2.', Question: 'How many?', Answer: 2 }, 'Al has 2.\n\nHow many?', '2'],
  ShareGPT: [{ conversations: [{ from: 'human', value: 'q' }], answer: 1 }, [user('q')], '1'],
  'a chat in a cell': [{ prompt: JSON.stringify([user([{ type: 'text', text: 'q' }])]), answer: 1 }, [user('q')], '1'],
  'a list of one answer': [{ question: 'q', final_answer: ['2'] }, 'q', '2'],
  'a gold letter': [{ question: 'q', options: ['A)1', 'B)2'], correct: 'b' }, 'q\nA. 1\nB. 2', 'B'],
  'a gold index': [{ question: 'q', choices: ['1', '0'], answer: 1 }, 'q\nA. 1\nB. 0', 'B'],
  'a gold index from 1': [{ question: 'q', choices: ['x', 'y'], answer: 2 }, 'q\nA. x\nB. y', 'B'],
  'a gold text': [{ question: 'q', choices: "['1', \"it's\"]", answer: '1' }, "q\nA. 1\nB. it's", 'A'],
  'lettered columns': [{ question: 'q', A: 'x', B: 'y', answer: 'B' }, 'q\nA. x\nB. y', 'B'],
  'operands named a and b': [{ question: 'q', a: 1, b: 0, answer: 1 }, 'q', '1'],
};

for (const [name, [row, prompt, answer]] of Object.entries(LAYOUTS)) {
  test(`recognises ${name}`, async () => assert.deepEqual(pairs([await first(row)]), [[prompt, answer]]));
}

test("a conversation's last completion is the completion, and never the gold", async () => {
  const heard = listening();
  const task = await taskOf([{ messages: [user('q'), { role: 'assistant', content: '\\boxed{1}' }] }], {}, heard);
  assert.deepEqual(pairs(task.train), [[[user('q')], null]]);
  assert.equal(task.train[0].completion, '\\boxed{1}');
  assert.equal(task.check, null);
  assert.deepEqual(heard.warnings, []);
});

test('fields reach nested columns, and every column reaches the rewards', async () => {
  const row = { item: { ask: 'q', golds: [5] }, ref: 'r1', unit: 'km' };
  const problem = await first(row, { fields: { prompt: 'item.ask', answer: 'item.golds.0', id: 'ref' } });
  assert.deepEqual(structuredClone(problem), { id: 'r1', prompt: 'q', answer: '5', columns: row });
  await assert.rejects(first(row, { fields: { prompt: 'item.aks' } }), userError(/Did you mean "item.ask"/));
  await assert.rejects(first(row), userError(/no prompt among the columns "item.ask"/));
});

test('templates fill columns and leave LaTeX alone', async () => {
  const row = { question: '{answer} $& q', answer: 42, a: 1, b: 2 };
  const promptWith = async (template) => (await first(row, { template })).prompt;
  const latex = ' \\boxed{} \\boxed{answer} \\frac{a}{b} x^{a} {z} {"k": 1}';
  assert.equal(await promptWith(`{question}${latex}`), `${row.question}${latex}`);
  assert.equal(await promptWith('{a}{b} {{ a }} \\boxed{{}}'), '12 1 \\boxed{}');
  await assert.rejects(promptWith('{qestion}'), userError(/Did you mean "question"/));
  await assert.rejects(promptWith('Solve it.'), userError(/no placeholder/));
});

test('a template does not hide an empty question, or drop its passage', async () => {
  const rows = ['q', ''].map((question) => ({ question, unit: 'km', answer: 1 }));
  assert.deepEqual(pairs((await taskOf(rows, { template: '{question} in {unit}' })).train), [['q in km', '1']]);
  const row = { Body: 'b', Question: 'q', answer: 1 };
  assert.equal((await first(row, { template: '{question}!' })).prompt, 'b\n\nq!');
  assert.equal((await first(row, { template: '{question} {body}' })).prompt, 'q b');
});

test("a template wraps a chat's last question, and the recipe's system message replaces the data's", async () => {
  const row = { prompt: [{ role: 'system', content: 'old' }, user('q')], answer: 1 };
  const { prompt } = await first(row, { template: 'Q: {prompt}', system: 'new' });
  assert.deepEqual(prompt, [{ role: 'system', content: 'new' }, user('Q: q')]);
});

test('the checker follows the answers unless it is named', async () => {
  const accepts = async (row, reply, spec) => {
    const { check, train } = await taskOf([{ question: 'q', ...row }], spec);
    return check(reply, train[0], 'strict').correct;
  };
  assert.equal(await accepts({ answer: 0.5 }, '\\boxed{\\frac{1}{2}}'), true);
  assert.equal(await accepts({ answer: 0.5 }, '\\boxed{\\frac{1}{2}}', { checker: 'exact' }), false);
  assert.equal(await accepts({ answers: ['New York', 'Gotham'] }, 'The answer is Gotham.'), true);
  assert.equal(await accepts({ answer: 1, choices: ['x', 'y'] }, 'The answer is B.'), true);
  const noCommas = { instruction_id_list: ['punctuation:no_comma'], kwargs: [{}] };
  assert.deepEqual([await accepts(noCommas, 'Yes indeed'), await accepts(noCommas, 'Yes, indeed')], [true, false]);
});

test('bad rows are listed with their lines, and the rest are kept', async () => {
  const golds = ['1', '', null, '\\frac{1}{', '#DIV/0!', '2-Jan', '\frac{1}{2}', '2'];
  const task = await taskOf([...golds.map((answer, at) => ({ question: `q${at}`, answer })), { answer: 1 }]);
  assert.deepEqual(pairs(task.train).flat(), ['q0', '1', 'q7', '2']);
  assert.equal(task.rejected.map(({ line }) => line).join(), '2,3,4,5,6,7,9');
  assert.equal(task.rows, 9);
});

test('numbers as spreadsheets write them are understood', async () => {
  const written = ['1.2345E+03', '"1,234.5"', '1\u00a0234.5', '１２３４.５', ' 1234.50 '];
  const source = fileWith('a.csv', `question,answer\n${written.map((cell) => `q,${cell}\n`).join('')}`);
  const { train, check } = await loadTask({ source }, quiet);
  assert.equal(train.length, written.length);
  for (const problem of train) assert.ok(check('\\boxed{1234.5}', problem, 'strict').correct, problem.answer);
});

test('repeated ids give way to row numbers', async () => {
  const task = await taskOf(['a', 'b'].map((question) => ({ id: 'x', question, answer: 1 })));
  assert.equal(task.train.map(({ id }) => id).join(), '1,2');
});

test('a file of completions needs neither prompts nor answers', async () => {
  const rows = [{ values: { completion: '\\boxed{1}' } }, { values: { completion: '' } }];
  assert.deepEqual(structuredClone(await problemsFromRows(rows, 'a.jsonl')), [
    { id: '1', prompt: '', answer: null, completion: '\\boxed{1}', columns: rows[0].values },
    { id: '2', prompt: '', answer: null, completion: '', columns: rows[1].values },
  ]);
});
