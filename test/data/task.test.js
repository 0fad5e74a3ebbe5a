import assert from 'node:assert/strict';
import { test } from 'node:test';
import { benchFromTask, loadBench } from '../../dist/data/bench.js';
import { inspectTask } from '../../dist/data/inspect.js';
import { QuestionIndex } from '../../dist/data/overlap.js';
import { loadTask } from '../../dist/data/task.js';
import { scratch } from '../support/scratch.js';
import { fileWith, isolate, jsonl, listening, pairs, quiet, taskOf, userError } from './helpers.js';

isolate();
const sums = (count) => Array.from({ length: count }, (_, n) => ({ question: `What is ${n}+1?`, answer: n + 1 }));
const answersOf = (problems) => [...new Set(problems.map(({ answer }) => Number(answer)))].sort((a, b) => a - b);
const sizes = ({ train, validation, test }) => [train.length, validation.length, test.length];

test("nothing is held out of a user's file unless the recipe asks", async () => {
  const task = await taskOf(sums(5));
  assert.deepEqual(sizes(task), [5, 0, 0]);
  assert.equal(task.train[0].prompt, 'What is 0+1?');
  assert.throws(() => benchFromTask(task, 'validation', { source: task.name }), userError(/Set dataset.validation/));
});

test('duplicates fall on one side, whatever the order of the rows', async () => {
  const rows = [...sums(50), ...sums(50).map((row) => ({ ...row, question: ` ${row.question.toUpperCase()}` }))];
  const task = await taskOf(rows, { validation: 0.1, test: 20 });
  assert.deepEqual(sizes(task), [70, 10, 20]);
  assert.equal([task.train, task.validation, task.test].flatMap(answersOf).length, 50);
  assert.deepEqual(task.rejected, []);
  const reversed = await taskOf(rows.toReversed(), { validation: 0.1, test: 20 });
  assert.deepEqual(answersOf(reversed.test), answersOf(task.test));
  await assert.rejects(taskOf(rows, { test: 100 }), userError(/none is left/));
  await assert.rejects(taskOf(rows, { test: 1.5 }), userError(/fraction below 1/));
});

test('a training row that is in a held-out file is rejected', async () => {
  const validation = fileWith('held.csv', 'question,answer\nwhat is 1+1?,2\nWhat is 9+9?,18\n');
  const spec = { validation, template: 'Q: {question}' };
  const task = await taskOf(sums(3), spec);
  assert.deepEqual(sizes(task), [2, 2, 0]);
  assert.deepEqual(task.rejected, [{ id: '2', line: 2, reason: 'the prompt is also in the validation split' }]);
  const bench = benchFromTask(task, 'validation', { source: task.name, ...spec });
  assert.deepEqual([bench.template, bench.problems[1].prompt], ['Q: {question}', 'Q: What is 9+9?']);
});

test('limit, deduplicate and split choose the rows', async () => {
  const twice = sums(3).flatMap((row) => [row, row]);
  assert.deepEqual(answersOf((await taskOf(twice, { limit: 2, deduplicate: true })).train), [1, 2]);
  const marked = sums(3).map((row, at) => ({ ...row, split: at === 1 ? 'dev' : 'train' }));
  assert.deepEqual(answersOf((await taskOf(marked, { split: 'train' })).train), [1, 3]);
  await assert.rejects(taskOf(marked, { split: 'trian' }), userError(/Did you mean "train"/));
  const [a, b, c] = sums(3).map((row) => jsonl([row]));
  const source = scratch({ 'data/train-0.jsonl': a, 'data/train-1.jsonl': b, 'data/test-0.jsonl': c });
  assert.deepEqual(answersOf((await loadTask({ source }, quiet)).train), [1, 2]);
  assert.deepEqual(answersOf((await loadTask({ source, split: 'test' }, quiet)).train), [3]);
});

test('the fingerprint follows the problems, not the path', async () => {
  const print = async (...args) => (await taskOf(...args)).fingerprint;
  const base = await print(sums(4));
  assert.equal(await print(sums(4)), base);
  for (const spec of [{ template: '{question}!' }, { limit: 3 }, { validation: 1 }, { checker: 'exact' }]) {
    assert.notEqual(await print(sums(4), spec), base);
  }
});

test('generated tasks take a limit and refuse what does not apply', async () => {
  assert.deepEqual(sizes(await loadTask({ source: 'lab', limit: 7 }, quiet)), [7, 500, 500]);
  await assert.rejects(loadTask({ source: 'lab', template: '{x}' }, quiet), userError(/dataset.template cannot/));
  assert.equal((await loadBench('lab:validation', quiet)).name, 'lab:validation');
});

test('misspelt names get a suggestion', async () => {
  await assert.rejects(loadTask({ source: `${scratch()}/gsm8` }, quiet), userError(/Did you mean "gsm8k"/));
  await assert.rejects(loadBench('math-500', quiet), userError(/Did you mean "math500"/));
  const source = fileWith('train.csv', '').replace('train.', 'trian.');
  await assert.rejects(loadTask({ source }, quiet), userError(/Did you mean "train.csv"/));
});

test("a file as a bench takes the run's fields and template where they fit", async () => {
  const like = { source: 'mine.jsonl', fields: { prompt: 'ask' }, template: '{prompt} in {unit}' };
  const benchOf = (row, spec) => loadBench(fileWith('b.jsonl', jsonl([row])), quiet, spec);
  assert.deepEqual(pairs((await benchOf({ ask: 'q', unit: 'km', answer: 1 }, like)).problems), [['q in km', '1']]);
  assert.deepEqual(pairs((await benchOf({ problem: 'q', answer: 1 }, like)).problems), [['q', '1']]);
  assert.match((await benchOf({ problem: 'q', answer: 1 }, { source: 'gsm8k' })).problems[0].prompt, /^q\n.*boxed/);
  assert.equal((await benchOf({ problem: 'q' })).checker, 'none');
});

test('inspection counts duplicates, and names the benches that it could not check', async () => {
  const rows = [...sums(3), { question: 'what is  0+1?', answer: 9 }, sums(1)[0]];
  const { duplicates, overlaps, notChecked } = await inspectTask(await taskOf(rows), quiet);
  const examples = [{ prompt: 'What is 0+1?', times: 3, ids: ['1', '4', '5'] }];
  assert.deepEqual(duplicates, { count: 2, uniquePrompts: 3, conflicting: 1, examples });
  assert.deepEqual(overlaps, []);
  assert.ok(notChecked.includes('math500'));
});

test('a question is found inside any wrapping, but not inside a different question', () => {
  const index = new QuestionIndex();
  index.add('What is $2 + 2$?', [], 'sum');
  index.add('Which of these is true?', ['Cats bark', 'Dogs bark'], 'choice');
  assert.deepEqual(index.foundIn('Solve: what is 2+2? Box it.'), ['sum']);
  assert.deepEqual(index.foundIn('Which of these is true? A. Cats bark B. Dogs bark'), ['choice']);
  for (const other of ['What is 2+2+5?', 'What is 2-2?', 'What is 2+25?', 'Which of these is true? A. Fish fly']) {
    assert.deepEqual(index.foundIn(other), [], other);
  }
});

test('rows with no prompt are told apart by their columns, as the built-in seeds are', async () => {
  const heard = listening();
  const task = await loadTask({ source: 'seeds', template: 'Play.', validation: 10, test: 20 }, heard);
  assert.deepEqual([task.train.length, task.validation.length, task.test.length, heard.warnings], [9970, 10, 20, []]);
  const seeds = [task.train, task.validation, task.test].flat().map(({ columns }) => columns.seed);
  assert.deepEqual([new Set(seeds).size, task.test[0].prompt, task.checker], [10_000, 'Play.', 'none']);
  const own = await taskOf([{ text: 'a' }, { text: 'b' }], { fields: { prompt: false }, test: 1 });
  assert.deepEqual(pairs([...own.train, ...own.test]), [
    ['', null],
    ['', null],
  ]);
});
