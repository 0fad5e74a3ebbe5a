import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { score } from '../../dist/score/score.js';
import { scratch } from '../support/scratch.js';

const jsonl = (rows) => rows.map((row) => `${JSON.stringify(row)}\n`).join('');
const totals = ({ rows }) => rows.map(({ total }) => total);
const refuses = (promise, message) => assert.rejects(promise, { name: 'UserError', message });

function scoreFile(content, request = { reward: ['math'] }, name = 'replies.jsonl') {
  const folder = scratch({ [name]: Array.isArray(content) ? jsonl(content) : content });
  return score({ subject: join(folder, name), store: join(folder, 'runs'), ...request });
}

const ROWS = [
  { prompt: 'p', completion: 'The answer is 12.', answer: 12 },
  { prompt: 'q', completion: 'I get 7', answer: '7' },
  { prompt: 'p', completion: '', answer: '12' },
  { prompt: 'r', completion: '\\boxed{3}' },
];

test('rows come in file order, with each reward, its reason and the weighted total', async () => {
  const reward = ['math', '{type: math, name: loose, extract: lenient, weight: 0.5}'];
  const result = await scoreFile(ROWS, { reward });
  assert.deepEqual(
    result.rows.map(({ rewards }) => [rewards.math, rewards.loose]),
    [
      [1, 1],
      [0, 1],
      [0, 0],
      [null, null],
    ],
  );
  assert.deepEqual(totals(result), [1.5, 0.5, 0, null]);
  assert.equal(result.rows[1].details.loose.extracted, '7');
  assert.match(result.rows[3].details.math.reason, /no gold/);
  assert.deepEqual(result.summary.rewards.math, { mean: 1 / 3, missing: 1 });
});

test('a reward that scores steps gives each with its text', async () => {
  const row = { prompt: '1+2+3?', completion: '1+2=3\n3+3=7\nA:7', answer: 6 };
  const [{ details }] = (await scoreFile([row], { reward: ['math', 'lab-steps'] })).rows;
  assert.deepEqual(details['lab-steps'].steps, [
    { text: '1+2=3\n', value: 1 },
    { text: '3+3=7\n', value: 0 },
    { text: 'A:7', value: 1 },
  ]);
  assert.deepEqual(Object.keys(details.math), ['extracted', 'reason']);
});

test('rows of one prompt form a group, and rows with no prompt stand alone', async () => {
  const { rows } = await scoreFile([...ROWS, { completion: 'a' }, { completion: 'a', prompt: ' ' }]);
  assert.deepEqual(
    rows.map(({ group }) => group),
    [0, 1, 0, 2, 3, 4],
  );
});

test('an empty CSV cell is a completion, and so is the last turn of a chat', async () => {
  const csv = '\uFEFFAnswer;Response\r\n12;#### 12\r\n5;\r\n';
  assert.deepEqual(totals(await scoreFile(csv, undefined, 'replies.csv')), [1, 0]);
  const [ask, reply] = [
    { role: 'user', content: '1+1?' },
    { role: 'assistant', content: '#### 2' },
  ];
  assert.deepEqual(totals(await scoreFile([{ prompt: [ask], completion: [reply], answer: 2 }])), [1]);
  assert.deepEqual(totals(await scoreFile([{ messages: [ask, reply], answer: 2 }])), [1]);
});

test('a completion is never its own gold, nor a solution its own completion', async () => {
  assert.deepEqual(totals(await scoreFile([{ input: 'q', output: '#### 2' }])), [null]);
  await refuses(scoreFile([{ problem: 'q', solution: '#### 2' }]), /no "completion" column.*problem, solution/);
  await refuses(scoreFile([ROWS[0], { solution: '#### 2' }]), /replies\.jsonl:2: this row has no completion/);
});

test('a reward that fails on every row is an error, unless the golds are to blame', async () => {
  await refuses(scoreFile(ROWS, { reward: ['overlong'] }), /"overlong" failed on every row: .*max_tokens/);
  const folder = scratch({
    'lookup.mjs': "export default (rows) => rows.map(() => ({ value: null, reason: 'the gold server is down' }));",
  });
  await refuses(scoreFile(ROWS, { reward: [`${folder}/lookup.mjs:default`] }), /failed on every row: .*gold server/);
  const unusable = [{ completion: '#### 1' }, { completion: '#### 1', answer: '\\frac{1' }];
  assert.deepEqual(totals(await scoreFile(unusable)), [null, null]);
  assert.deepEqual(totals(await scoreFile(unusable, { reward: ['choice'] })), [null, null]);
});

test('a recipe brings its rewards, conditions and fields, and its model is not touched', async () => {
  const folder = scratch({
    'data.csv': '',
    'brief.yaml': 'rewards: [{type: length, unit: words, max: 4, when: outcome > 0}]',
    'r.yaml':
      'model: no/such-model\ndataset: {source: data.csv, fields: {prompt: frage, answer: ziel}}\nrewards: [math]',
  });
  const request = {
    recipe: join(folder, 'r.yaml'),
    with: [join(folder, 'brief.yaml')],
    set: ['rewards.math.weight=2'],
  };
  const rows = ['#### 2', '#### 3'].map((completion) => ({ completion, ziel: 2, answer: 3 }));
  assert.deepEqual(totals(await scoreFile(rows, request)), [2.5, 0]);
});

test('mistakes in the request are named', async () => {
  await refuses(scoreFile(ROWS, {}), /--reward <type>/);
  await refuses(scoreFile(ROWS, { reward: ['maths'] }), /^--reward maths: .*Did you mean "math"/);
  await refuses(scoreFile(ROWS, { reward: ['{type: math, extrct: lenient}'] }), /Did you mean "extract"/);
  await refuses(scoreFile(ROWS, { reward: ['math', 'math'] }), /two rewards are named "math"/);
  await refuses(scoreFile(ROWS, { reward: ['math'], recipe: 'lab' }), /not both/);
  await refuses(scoreFile(ROWS, { reward: ['math'], set: ['seed=2'] }), /need --recipe/);
  await refuses(scoreFile(ROWS, { reward: ['math'], subject: 'absent' }), /neither a file nor a run/);
});
