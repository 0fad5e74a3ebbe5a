// What a recipe evaluates on is never trained on, and what was trained on is never counted as held out.
import assert from 'node:assert/strict';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import Database from 'better-sqlite3';
import { copyKeysOf } from '../../dist/data/identity.js';
import { QuestionIndex } from '../../dist/data/overlap.js';
import { accuracyInterval } from '../../dist/eval/estimates.js';
import { summarise } from '../../dist/eval/summarise.js';
import { compare, dryRun, evaluate, exportModel, report, resume, samples, show, train } from '../../dist/index.js';
import { assessScorer } from '../../dist/score/assess/assess.js';
import { range } from '../../dist/util/collections.js';
import { scratch } from '../support/scratch.js';

const folder = scratch({});
process.env.RLR_CACHE = join(folder, 'cache');
const engine = { store: join(folder, 'runs'), threads: 1 };
const model = { shape: { layers: 1, width: 16, heads: 2, mlp: 16, context: 160 } };

function write(name, rows) {
  writeFileSync(join(folder, name), rows.map((row) => JSON.stringify(row)).join('\n'));
  return join(folder, name);
}
const rowsOf = (numbers, more = () => ({})) =>
  numbers.map((n) => ({ prompt: `q${n}?`, answer: `${n}`, completion: `${n}`, ...more(n) }));
let recipes = 0;
/** One step, which draws `batch` problems. */
const sft = (dataset, batch, more) => ({ type: 'sft', model, dataset, train: { steps: 1, batch }, ...more });
const recipeOf = (tree) => ({ ...engine, recipe: write(`${recipes++}.yaml`, [tree]) });
const short = (bench) => ({ eval: { bench, max_tokens: 1 } });
const leftOut = async (tree) => (await dryRun(recipeOf(tree))).dataset.rejected.map(({ id }) => id);
const counts = ({ problems, seen }) => [problems, seen?.problems ?? 0];
const evaluated = async (subject, bench, more) =>
  (await evaluate({ ...engine, subject, bench: bench && [bench], maxTokens: 1, ...more })).results[0];

const twenty = write('twenty.jsonl', rowsOf(range(20)));

test("a bench's rows are left out of training, also beyond eval.limit, and the warning counts them", async () => {
  const tree = sft(twenty, 1, {
    eval: { bench: [write('some.jsonl', rowsOf([2, 5, 7, 30]))], limit: 1, max_tokens: 1 },
  });
  assert.deepEqual(await leftOut(tree), ['3', '6', '8']);
  const warnings = [];
  const reporter = { info() {}, warn: (text) => warnings.push(text), start: () => ({ update() {}, finish() {} }) };
  await train({ ...recipeOf(tree), reporter });
  assert.match(warnings.join(), /3 are left out, since the bench some\.jsonl holds them out/);
  await assert.rejects(leftOut(sft(twenty, 1, short([twenty]))), /no row of .* is left to train on, since the bench/);
});

test('a row is the same problem whatever columns a template or a map writes into it', async () => {
  const tickets = (numbers) => numbers.map((n) => ({ subject: `s${n}`, team: `t${n}` }));
  const source = write('tickets.jsonl', tickets(range(6)));
  const route = {
    source: write('routed.jsonl', tickets([1, 4])),
    template: { prompt: 'Route {subject}', answer: '{team}' },
  };
  const after = (dataset) => ({ stages: [{ name: 'warm', ...sft(dataset, 6) }], model: 'warm' });
  const map = join(
    scratch({ 'reply.mjs': 'export default (row) => ({ prompt: `Re ${row.subject}`, completion: "ok" });' }),
    'reply.mjs',
  );
  for (const dataset of [
    { source, template: { prompt: 'Reply to {subject}', completion: '{team}!' } },
    { source, map },
  ]) {
    const warnings = [];
    const reporter = { info() {}, warn: (text) => warnings.push(text), start: () => ({ update() {}, finish() {} }) };
    await dryRun({
      ...recipeOf({ ...after(dataset), dataset: { ...route, validation: 1 }, rewards: ['exact'] }),
      reporter,
    });
    assert.match(warnings.join(), /6 rows of .*tickets.jsonl, 1 (is|are) left out/);
  }
});

test('a problem is the same under another template, as a paraphrase, or inside other text', async () => {
  const story = 'How many legs do 3 dogs and 2 hens have?';
  const source = write('worded.jsonl', [
    { text: 'Q1?', answer: '1', completion: '1', paraphrase: 'x' },
    { text: 'other', answer: '2', completion: '2', paraphrase: 'q2?' },
    { text: `Think first. ${story} Be brief.`, answer: '16', completion: '16' },
    { text: story.replace('3', '13'), answer: '56', completion: '56' },
    { text: 'Is q1? short', answer: '1', completion: '1' },
  ]);
  const bench = write('asked.jsonl', [...rowsOf([1, 2]), { prompt: story, answer: '16' }]);
  const dataset = { source, fields: { prompt: 'text' }, system: 'Hi.' };
  assert.deepEqual(await leftOut(sft(dataset, 1, short([bench]))), ['1', '2', '3']);
  assert.deepEqual(await leftOut(sft({ ...dataset, template: 'Say: {text}!' }, 1, short([bench]))), ['1', '2', '3']);
  const shown = [
    { role: 'system', content: `An example: ${story} 16` },
    { role: 'user', content: 'q9?' },
  ];
  const primed = write('primed.jsonl', [{ ...rowsOf([9])[0], prompt: shown }, ...rowsOf([8])]);
  assert.deepEqual(await leftOut(sft(primed, 1, short([bench]))), ['1']);
});

test('a question is the same without the other columns of its row, unless many rows share it', async () => {
  const dataset = {
    source: write(
      'topics.jsonl',
      rowsOf(range(6), () => ({ topic: 'sums' })),
    ),
    template: '{topic}: {prompt}',
  };
  const plain = write('plain.jsonl', [
    ...rowsOf([1]),
    { prompt: 'q2?', answer: '2.0' },
    { prompt: 'q3?', answer: '7' },
  ]);
  assert.deepEqual(await leftOut(sft(dataset, 1, short([plain]))), ['2', '3']);
  const stages = [{ name: 'warm', ...sft(twenty, 20) }];
  const staged = { stages, ...sft({ ...dataset, validation: 2 }, 1, { model: 'warm', ...short([]) }) };
  await train({ ...recipeOf(staged), name: 'topics' });
  assert.deepEqual(counts(await evaluated('topics', twenty)), [2, 18]);

  const instruction = 'Translate the following sentence into French and keep the tone.';
  const alpaca = (inputs) => inputs.map((input) => ({ instruction, input, answer: 'x', completion: 'x' }));
  const bench = write('alpaca-test.jsonl', alpaca(['', 'c', 'd']));
  assert.deepEqual(await leftOut(sft(write('alpaca.jsonl', alpaca(['a', 'b', 'c'])), 1, short([bench]))), ['3']);
  const joined = rowsOf([1, 2], (n) => ({ prompt: `${instruction} ${n}` }));
  assert.deepEqual(await leftOut(sft(write('joined.jsonl', joined), 1, short([bench]))), []);
  const wrong = write('wrong.jsonl', [{ prompt: instruction, answer: 'y', completion: 'y' }]);
  await assert.rejects(leftOut(sft(wrong, 1, short([bench]))), /At row 1, .* alpaca-test\.jsonl, as its row 1\./);
});

test("a system message that varies is part of a row's problem, and the order of options is not", async () => {
  const chat = (system, question) => [
    { role: 'system', content: system },
    { role: 'user', content: question },
  ];
  const documents = (numbers) => rowsOf(numbers, (n) => ({ prompt: chat(`Text ${n}`, 'Which?'), answer: `${n % 2}` }));
  const [source, bench] = [write('texts.jsonl', documents(range(6))), write('other-texts.jsonl', documents([5, 6, 7]))];
  assert.deepEqual(await leftOut(sft(source, 1, short([bench]))), ['6']);
  assert.equal((await dryRun(recipeOf(sft({ source, validation: 2 }, 1)))).dataset.usable, 4);
  await train({ ...recipeOf(sft(source, 6)), name: 'texts' });
  assert.deepEqual(counts(await evaluated('texts', bench)), [2, 1]);
  for (const systemOf of [() => 'Be brief.', (n) => `You are number ${n}.`]) {
    const rows = rowsOf([1, 30], (n) => ({ prompt: chat(systemOf(n), `q${n}?`) }));
    assert.deepEqual(await leftOut(sft(write('personas.jsonl', rows), 1, short([twenty]))), ['1']);
  }

  const asked = (choices, answer) => ({ question: 'Which?', choices, answer, completion: answer });
  const options = write('options.jsonl', [asked(['x', 'y'], 'A'), asked(['x', 'z'], 'A')]);
  assert.deepEqual(await leftOut(sft(options, 1, short([write('turned.jsonl', [asked(['y', 'x'], 'B')])]))), ['1']);
});

test('a question inside a prompt that was trained on is apart in a later evaluation and comparison', async () => {
  const stories = (numbers, before = '') =>
    rowsOf(numbers, (n) => ({ prompt: `${before}How many legs do ${n} of the hens have?` }));
  const [source, bench] = [write('solve.jsonl', stories(range(4), 'Solve. ')), write('hens.jsonl', stories(range(6)))];
  const { checkpoint } = await train({ ...recipeOf(sft(source, 3)), name: 'solve' });
  assert.deepEqual(counts(await evaluated('solve', bench)), [3, 3]);
  const { comparisons } = await compare({ ...engine, subjects: ['solve@0', 'solve'], bench: [bench], maxTokens: 1 });
  assert.deepEqual(counts(comparisons[0]), [3, 3]);
  const { evals } = await train(recipeOf(sft(twenty, 1, { model: checkpoint, ...short([bench]) })));
  assert.deepEqual(counts(evals[0]), [3, 3]);

  const rl = { model, dataset: source, rewards: ['random'], rollout: { prompts: 4, group: 2, max_tokens: 1 } };
  await train({ ...recipeOf({ ...rl, train: { steps: 1 } }), name: 'rolled' });
  write('solve.jsonl', rowsOf([40]));
  assert.deepEqual(counts(await evaluated('rolled', bench)), [2, 4]);
});

test('results that were stored with trained rows among them are shown and exported without those', async () => {
  const where = { store: join(folder, 'unkeyed') };
  const source = write('first.jsonl', rowsOf(range(4)));
  await train({ ...recipeOf(sft(source, 4)), ...where, name: 'unkeyed' });
  for (const bench of [source, twenty]) await evaluated('unkeyed', bench, where);
  new Database(join(where.store, 'rlr.db'))
    .exec(
      `DELETE FROM trained; DELETE FROM run_problems; DELETE FROM trials; UPDATE evaluations SET problems = NULL,
       summary = json_set(json_remove(summary, '$.seen'), '$.problems', settings ->> 'problems')`,
    )
    .close();
  assert.deepEqual((await show({ ...where, run: 'unkeyed' })).evals.map(counts), [[16, 4]]);
  const out = join(folder, 'carded');
  await exportModel({ ...engine, ...where, subject: 'unkeyed', out });
  const rows = readFileSync(join(out, 'README.md'), 'utf8').match(/^\|.*jsonl.*$/gm);
  assert.deepEqual(
    rows.map((row) => row.split(' | ')[5]),
    ['16'],
  );
});

test('where a split column marks rows for training, no others are trained on', async () => {
  const sizes = async (names) => {
    const source = write(
      'named.jsonl',
      rowsOf(range(names.length), (n) => ({ split: names[n] })),
    );
    const { dataset } = await dryRun(recipeOf(sft(source, 1)));
    return [dataset.usable, dataset.validation, dataset.test];
  };
  const names = ['train', 'sft_train', 'evaluation', 'ood_test', 'testmini', 'holdout', 'extra', null];
  assert.deepEqual(await sizes(names), [2, 1, 3]);
  assert.deepEqual(await sizes(['easy', 'contest', null, 'public_test']), [3, 0, 1]);
});

test('letter case and spacing make another problem only where the answer differs too', () => {
  const rows = [
    ['ab', 'AB'],
    ['Ab', 'aB'],
    ['a  b', '2'],
    ['a b', '1'],
    ['A B', '1'],
    ['ab', 'other'],
  ];
  const keys = copyKeysOf(rows.map(([prompt, answer]) => ({ prompt, answer, columns: {} })));
  assert.deepEqual(
    keys.map((key) => keys.indexOf(key)),
    [0, 1, 2, 3, 3, 0],
  );
});

test('many questions with one beginning are all found', () => {
  const index = new QuestionIndex();
  for (const n of range(50)) index.add(`Tell me the square of ${n}`, [], n);
  index.add('Tell me the square', [], 'bare');
  for (const n of range(50)) assert.deepEqual(index.foundIn(`Now: tell me the square of ${n}.`), ['bare', n]);
});

test("an earlier stage leaves out a later one's validation rows, and is cached by what it left out", async () => {
  const staged = (validation) => ({
    stages: [
      {
        name: 'warm',
        type: 'rl',
        model,
        dataset: { source: twenty, template: 'Do {prompt}' },
        rewards: ['random'],
        rollout: { prompts: 20, group: 2, max_tokens: 1 },
        train: { steps: 1 },
      },
    ],
    ...sft({ source: twenty, validation }, 1, { model: 'warm', ...short([]) }),
  });
  const { evals } = await train({ ...recipeOf(staged(5)), name: 'staged' });
  assert.deepEqual(counts(evals[0]), [5, 0]);
  const idsOf = async (more) =>
    new Set((await samples({ ...engine, run: 'staged', limit: 99, ...more })).samples.map((one) => one.problem_id));
  const [trained, held] = [await idsOf({ stage: 'warm' }), await idsOf({ bench: 'validation' })];
  assert.deepEqual([trained.size, held.size, new Set([...trained, ...held]).size], [15, 5, 20]);
  const isCached = async (validation) => (await dryRun(recipeOf(staged(validation)))).stages[0].cached;
  assert.deepEqual([await isCached(5), await isCached(6)], [true, false]);
  // The stage comes from the cache, and still counts.
  await train({ ...recipeOf(staged(5)), name: 'cached' });
  assert.deepEqual(counts(await evaluated('cached', twenty)), [5, 15]);
});

test('a split column holds its rows out, and they are evaluated', async () => {
  const names = ['train', 'train', 'train', 'dev', 'Test', 'test'];
  const source = write(
    'marked.jsonl',
    rowsOf(range(12), (n) => ({ split: names[n % 6] })),
  );
  const { dataset } = await dryRun(recipeOf(sft(source, 1)));
  assert.deepEqual([dataset.usable, dataset.validation, dataset.test], [6, 2, 4]);
  const { evals } = await train({ ...recipeOf(sft(source, 6, short([]))), name: 'marked' });
  assert.deepEqual(evals.slice(-2).map(counts), [
    [2, 0],
    [4, 0],
  ]);
  assert.deepEqual(counts(await evaluated('marked', source)), [4, 0]);
  assert.equal((await dryRun(recipeOf(sft({ source, split: 'test' }, 1)))).dataset.usable, 2);
  const mixed = await train(recipeOf(sft({ mix: { a: source, b: twenty } }, 1, short(['test']))));
  assert.deepEqual([mixed.evals[0].bench, ...counts(mixed.evals[0])], ['a:test', 4, 0]);
  await assert.rejects(
    leftOut(
      sft(
        write(
          'tests.jsonl',
          rowsOf([1], () => ({ split: 'test' })),
        ),
        1,
      ),
    ),
    /every row as held out/,
  );
});

test('editing the file moves no trained row into the test, and no test row into training', async () => {
  const source = write('edited.jsonl', rowsOf(range(20)));
  await train({ ...recipeOf(sft({ source, test: 8 }, 12, short([]))), name: 'edited' });
  const held = (await samples({ ...engine, run: 'edited', bench: 'test', limit: 99 })).samples.map(
    (one) => one.problem_id - 1,
  );
  write('edited.jsonl', rowsOf(range(20).filter((n) => !held.slice(0, 3).includes(n))));
  assert.deepEqual(counts(await evaluated('edited')), [5, 3]);
  assert.deepEqual(counts((await resume({ ...engine, run: 'edited', steps: 2, force: true })).evals.at(-1)), [5, 3]);

  // New rows take the places of some in the test.
  write('edited.jsonl', rowsOf(range(40)));
  const { evals } = await resume({ ...engine, run: 'edited', steps: 8, force: true });
  assert.deepEqual([evals[0].outdated, evals.at(-1).outdated], [true, undefined]);
  assert.deepEqual(counts(await evaluated('edited', write('held.jsonl', rowsOf(held)))), [8, 0]);
});

test('trained rows are apart for a run, its checkpoint, its export and its heirs, and for all sides of a comparison', async () => {
  const { checkpoint } = await train({
    ...recipeOf(sft({ source: twenty, limit: 10, template: 'Do {prompt}' }, 4)),
    name: 'parent',
  });
  const out = join(folder, 'exported');
  await exportModel({ ...engine, subject: 'parent', out });
  for (const subject of ['parent', checkpoint, out])
    assert.deepEqual(counts(await evaluated(subject, twenty)), [16, 4]);
  const html = join(folder, 'parent.html');
  await report({ ...engine, subjects: ['parent'], html });
  assert.match(readFileSync(html, 'utf8'), /Trained on, left out[^]*?>\s*4\s*<\/td>\s*<\/tr>/);
  const heir = sft(write('heir.jsonl', rowsOf([19, 40])), 2, { model: checkpoint });
  const elsewhere = { store: join(folder, 'other') };
  await train({ ...recipeOf(heir), ...elsewhere, name: 'heir' });
  assert.deepEqual(counts(await evaluated('heir', twenty, elsewhere)), [15, 5]);
  const [row] = (
    await compare({ ...engine, ...elsewhere, subjects: ['heir@0', 'heir'], bench: [twenty], maxTokens: 1 })
  ).comparisons;
  assert.deepEqual(counts(row), [15, 5]);

  const own = join(folder, 'heir.jsonl');
  const all = await evaluated('heir', own, elsewhere);
  assert.deepEqual([all.accuracy, ...counts(all)], [NaN, 0, 2]);
  assert.ok((await show({ ...elsewhere, run: 'heir' })).evals.every(({ bench }) => bench === twenty));
  const [none] = (await compare({ ...engine, ...elsewhere, subjects: ['heir@0', 'heir'], bench: [own], maxTokens: 1 }))
    .comparisons;
  assert.deepEqual([none.verdict, none.interval, ...counts(none)], ['inconclusive', [-1, 1], 0, 2]);
});

test('a run with no record has its files read again, and is refused its own test once they have changed', async () => {
  const [store, source] = [join(folder, 'old'), write('old.jsonl', rowsOf(range(12)))];
  await train({ ...recipeOf(sft({ source, test: 2 }, 1, short([]))), store, name: 'old' });
  const database = new Database(join(store, 'rlr.db'));
  database.exec('DELETE FROM trained; DELETE FROM run_problems').close();
  assert.deepEqual(counts(await evaluated('old', twenty, { store })), [10, 10]);
  cpSync(twenty, source);
  await assert.rejects(evaluated('old', undefined, { store }), /kept no record/);
});

test('copies count as one problem, and trained ones apart', () => {
  const problems = [0, 0, 0, 0, 1, 2, 3].map((n, id) => ({ id: `${id}`, prompt: `q${n}`, answer: '1', columns: {} }));
  const marks = [1, 1, 1, 0, 0, 0, 1];
  const replies = marks.map((correct, problem) => ({
    problem,
    correct,
    lenientCorrect: correct,
    finish: 'stop',
    length: 1,
    extracted: null,
  }));
  const summary = summarise({ name: 'b', problems, samples: 1, facets: [], seen: [6] }, replies);
  assert.deepEqual([summary.problems, summary.copies, summary.accuracy], [3, 3, 0.25]);
  assert.deepEqual(summary.interval, accuracyInterval([0.75, 0, 0], 1));
  assert.deepEqual([summary.seen.problems, summary.seen.accuracy], [1, 1]);
});

test("copies narrow no comparison's interval, and no scorer's", async () => {
  const times = (count, rows) =>
    write(
      `times-${recipes++}.jsonl`,
      range(count).flatMap(() => rows),
    );
  const compared = async (count) =>
    (
      await compare({
        ...engine,
        subjects: ['parent@0', 'parent'],
        bench: [times(count, rowsOf([50, 51, 52, 53, 54, 55]))],
        maxTokens: 1,
      })
    ).comparisons[0].interval;
  assert.deepEqual(await compared(10), await compared(1));
  const pairs = range(4).map((n) => ({ prompt: `q${n}?`, chosen: '\\boxed{1}', rejected: `${n + 2}`, answer: '1' }));
  const assessed = async (count) =>
    (await assessScorer({ ...engine, scorer: 'math', bench: [times(count, pairs)] })).results[0];
  const { problems, interval } = await assessed(10);
  assert.deepEqual([problems, interval], [4, accuracyInterval([1, 1, 1, 1], 1)]);
});
