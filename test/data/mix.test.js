import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { describeDryRun } from '../../dist/cli/views/dry-run.js';
import { compare, dryRun, evaluate, resume, samples, score, train, UserError } from '../../dist/index.js';
import { Deck } from '../../dist/parts/shared/picking/deck.js';
import { loadRecipe } from '../../dist/recipe/load.js';
import { range } from '../../dist/util/collections.js';
import { scratch } from '../support/scratch.js';

const lines = (rows) => rows.map((row) => JSON.stringify(row)).join('\n');
const folder = scratch({
  'sums.jsonl': lines(range(12).map((n) => ({ question: `${n}+1?`, answer: `${n + 1}` }))),
  'quiz.csv': `Word,Kind\n${range(6)
    .map((n) => `w${n},noun\n`)
    .join('')}`,
  'free.jsonl': lines(range(3).map((n) => ({ prompt: `say ${n}` }))),
  'replies.jsonl': lines([
    { dataset: 'sums', question: '1+1?', answer: '2', completion: '\\boxed{2}' },
    { dataset: 'quiz', Word: 'cat', Kind: 'noun', completion: 'The answer is noun' },
    { dataset: 'sums', question: '1+1?', answer: '2', completion: '\\boxed{3}' },
  ]),
  'unnamed.jsonl': lines([{ dataset: 'sum', answer: '2', completion: '2' }]),
  'mix.yaml': `model: {shape: {layers: 1, width: 32, heads: 2, mlp: 32, context: 64}}
dataset:
  mix:
    sums: {source: sums.jsonl, weight: 2, validation: 3}
    quiz: {source: quiz.csv, fields: {prompt: Word, answer: Kind}, template: "Is {prompt}?", checker: exact, test: 2}
    free: {source: free.jsonl, checker: none}
rewards:
  - {type: math, datasets: [sums]}
  - {type: exact, datasets: [quiz]}
  - {type: random, datasets: [quiz, free]}
rollout: {prompts: 4, group: 3, max_tokens: 4}
train: {steps: 4, lr: 1.0e-3}
eval: {max_tokens: 2}
`,
  'single.yaml': 'extends: ./mix.yaml\ndataset: {source: sums.jsonl}\n',
});
const file = (name) => join(folder, name);
const engine = { store: file('runs'), threads: 1 };
const mix = { ...engine, recipe: file('mix.yaml') };
const trained = train({ ...mix, name: 'mixed' });

test('parts are drawn by weight whatever their sizes, each without repeats within its own epoch', () => {
  const parts = [
    { name: 'big', weight: 1, start: 0, length: 100 },
    { name: 'idle', weight: 0, start: 100, length: 5 },
    { name: 'small', weight: 3, start: 105, length: 6 },
  ];
  const [deck, state] = [new Deck(1), { drawn: 0 }];
  const dealt = range(40).map(() => deck.deal(state, { length: 111, parts }));
  const [big, small] = [dealt.filter((index) => index < 100), dealt.filter((index) => index >= 105)];
  assert.deepEqual([new Set(big).size, small.length], [10, 30]);
  for (const epoch of range(5)) assert.equal(new Set(small.slice(6 * epoch, 6 * epoch + 6)).size, 6);
  for (const step of range(10)) assert.equal(dealt.slice(4 * step, 4 * step + 4).filter((at) => at < 100).length, 1);
});

test('a dry run shows each part as it was read', async () => {
  const result = await dryRun(mix);
  assert.deepEqual(
    result.dataset.parts.map(({ name, share, usable, epochs, checker, rewards }) => [
      name,
      share,
      usable,
      epochs,
      checker,
      rewards,
    ]),
    [
      ['sums', 0.5, 9, 8 / 9, 'math', ['math']],
      ['quiz', 0.25, 4, 1, 'exact', ['exact', 'random']],
      ['free', 0.25, 3, 4 / 3, 'none', ['random']],
    ],
  );
  assert.match(describeDryRun(result).join('\n'), /quiz +25.*exact, random +"Is w\d\?"/);
});

test('each part has its own rewards, accuracy and benches', async () => {
  const { steps, evals } = await trained;
  for (const { metrics } of steps) {
    assert.deepEqual(
      ['sums', 'quiz', 'free'].map((part) => metrics[`prompts/${part}`]),
      [2, 1, 1],
    );
    assert.deepEqual(
      ['sums', 'quiz', 'free'].map((part) => `accuracy/${part}` in metrics),
      [true, true, false],
    );
  }
  const benches = (results) => results.map(({ bench, problems }) => `${bench} ${problems}`);
  assert.deepEqual(benches(evals.filter(({ step }) => step === 4)), ['sums:validation 3', 'quiz:test 2']);
  assert.deepEqual(benches((await evaluate({ ...engine, subject: 'mixed', bench: ['test'], maxTokens: 2 })).results), [
    'quiz:test 2',
  ]);

  const find = async (where, more) => (await samples({ ...engine, run: 'mixed', where, limit: 99, ...more })).samples;
  const free = await find('dataset == "free" and outcome == random');
  assert.equal(free.length, 12);
  for (const { problem_id: id, correct, rewards, reward } of free)
    assert.deepEqual(
      [id.split('/')[0], correct, rewards.math.value, reward],
      ['free', null, null, rewards.random.value],
    );
  assert.equal((await find('prompt contains "Is w"', { bench: 'quiz:test' })).length, 2);
  assert.equal((await score({ ...engine, subject: 'mixed' })).changed, 0);
});

test('a mixed run resumes bit for bit, and compares on its parts', async () => {
  const stopper = new AbortController();
  const start = (_label, _total, unit) => ({
    update: (done) => unit === 'steps' && done === 2 && stopper.abort(),
    finish() {},
  });
  const stopped = await train({ ...mix, reporter: { info() {}, warn() {}, start }, signal: stopper.signal });
  assert.equal(stopped.status, 'interrupted');
  assert.equal((await resume({ ...engine, run: stopped.run })).weights_sha256, (await trained).weights_sha256);
  const { comparisons } = await compare({ ...engine, subjects: ['mixed', stopped.run], maxTokens: 3 });
  assert.deepEqual(comparisons.map(({ bench }) => bench).sort(), ['quiz:test', 'sums:validation']);
});

test("a file's rows are read and scored as their parts are", async () => {
  const { rows } = await score({ ...mix, subject: file('replies.jsonl') });
  assert.deepEqual(
    rows.map(({ group, rewards }) => [group, rewards.math, rewards.exact]),
    [
      [0, 1, null],
      [1, null, 1],
      [0, 0, null],
    ],
  );
  await assert.rejects(score({ ...mix, subject: file('unnamed.jsonl') }), /names its part.*Did you mean "sums"/);
});

test('no part trains on what another holds out, however it words it', async () => {
  const again = `dataset.mix.free={source: ${file('sums.jsonl')}, template: "Now {prompt}"}`;
  const { dataset } = await dryRun({ ...mix, set: [again] });
  assert.equal(dataset.parts[2].usable, 9);
  assert.match(dataset.rejected[0].reason, /in free, the problem is held out by the part sums/);
});

test('mistakes are refused before any work', async () => {
  for (const [set, message] of [
    ['rewards.math.datasets=[sum]', /names "sum".*Did you mean "sums"/],
    ['rewards.math.datasets=[quiz]', /no reward scores the part "sums"/],
    ['dataset.limit=3', /cannot stand beside dataset\.mix/],
    ['dataset.mix.sums.wieght=3', /Did you mean "weight"/],
    ['dataset.mix.sums.weight=-1', /at least 0/],
    ['dataset.mix={}', /a weight above 0/],
    ['dataset.mix.quiz.fields.answer=Knd', /in the part quiz.*"Knd"/],
    ['eval.bench=[quizz:test]', /names no part.*"quiz"/],
    ['eval.bench=[sums:test]', /no test problems/],
    ['dataset={limit: 3}', /needs the key "source"/],
  ]) {
    const refusal = (error) => error instanceof UserError && message.test(error.message);
    await assert.rejects(dryRun({ ...mix, set: [set] }), refusal, set);
  }
  await assert.rejects(train({ ...mix, set: ['rollout.max_prompt_tokens=5'] }), /no row of the part quiz/);
  await assert.rejects(loadRecipe({ recipe: file('single.yaml') }), /there is no dataset\.mix/);
});
