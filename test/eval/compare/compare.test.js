import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { before, test } from 'node:test';
import Database from 'better-sqlite3';
import { compare, evaluate, loadRecipe, recipeDifferences, show, train } from '../../../dist/index.js';
import { residentWorkspace, TINY } from '../../support/cli.js';

const space = residentWorkspace({ ...TINY, 'other.jsonl': TINY['held.jsonl'], 'edited.jsonl': TINY['held.jsonl'] });
process.env.RLR_CACHE = space.environment.RLR_CACHE;
const engine = { store: space.store, threads: 1 };
const file = (name) => join(space.folder, name);
const runs = {};
const trainAs = async (name, group, ...set) =>
  (runs[name] = await train({ ...engine, recipe: file('tiny.yaml'), name, group, set }));
const compared = (subjects, options) => compare({ ...engine, subjects, ...options });
const finalAccuracy = (name) => runs[name].evals.at(-1).accuracy;

before(async () => {
  for (const seed of [1, 2]) {
    await trainAs(`still${seed}`, 'still', `seed=${seed}`, 'train.lr=0');
    await trainAs(`fast${seed}`, 'fast', `seed=${seed}`, 'train.checkpoint_every=3');
  }
});

test('groups are compared as methods: b minus a, with what differs and what it cost', async () => {
  const { comparisons, recipe_differences, subjects, warnings } = await compared(['still', 'fast']);
  const [{ a, b, difference, interval, compares }] = comparisons;
  assert.deepEqual([a, b, compares, comparisons.length, warnings], ['still', 'fast', 'methods', 1, []]);
  const expected = (finalAccuracy('fast1') + finalAccuracy('fast2')) / 2 - finalAccuracy('still1');
  assert.ok(Math.abs(expected) > 1e-3 && Math.abs(difference - expected) < 1e-12);
  assert.ok(interval[0] < difference && difference < interval[1]);
  assert.deepEqual(
    recipe_differences.map(({ path }) => path),
    ['train.lr', 'train.checkpoint_every'],
  );
  const tokens = [...runs.fast1.steps, ...runs.fast2.steps].reduce((total, { metrics }) => total + metrics.tokens, 0);
  assert.equal(subjects[1].tokens, tokens / 2);
});

test('the command shows curves, says that one seed compares checkpoints, and writes a page', async () => {
  const { code, stdout, stderr } = await space.run(
    'compare',
    'fast1@0',
    'fast1',
    '--html',
    'page.html',
    '--target',
    '0.5',
  );
  assert.equal(code, 0, stderr);
  assert.match(stdout, /Training accuracy by step/);
  assert.match(stdout, /compares checkpoints, not methods/);
  const gain = finalAccuracy('fast1') - runs.fast1.evals[0].accuracy;
  assert.ok(stdout.includes(` ${gain < 0 ? '' : '+'}${gain.toFixed(3)} [`), stdout);
  assert.match(stdout, /Problems solved within 4 samples[^]*To reach an accuracy of 0.500/);
  assert.match(readFileSync(file('page.html'), 'utf8'), /fast1@0[^]*What changed[^]*Cost to reach/);
});

test('a step that has only a checkpoint is evaluated, and one that has nothing is refused', async () => {
  const { subjects } = await compared(['fast2@0', 'fast2@3']);
  assert.deepEqual([subjects[0].tokens, subjects[1].curves.accuracy.length], [0, 3]);
  await assert.rejects(compared(['fast2@4', 'fast2']), /at step 4. Choose from the steps 0, 3, 6/);
});

test('step 0 is evaluated afresh from the starting model, unless that has left the cache', async () => {
  await trainAs('late', undefined, 'eval.bench=[]');
  const { comparisons } = await compared(['late@0', 'still1'], { bench: [file('held.jsonl')] });
  assert.equal(comparisons[0].a_result.accuracy, runs.still1.evals[0].accuracy);
  process.env.RLR_CACHE = file('empty');
  const refused = compared(['fast2@0', 'fast2'], { samples: 2 });
  await assert
    .rejects(refused, /no checkpoint of step 0/)
    .finally(() => (process.env.RLR_CACHE = space.environment.RLR_CACHE));
});

test('the cost of reaching an accuracy counts the tokens generated until then', async () => {
  const { steps, evals } = await trainAs('watched', undefined, 'eval.every=1');
  const target = Math.max(...evals.map(({ accuracy }) => accuracy));
  const { step } = evals.find(({ accuracy }) => accuracy === target);
  const [still, watched] = (await compared(['still', 'watched'], { target })).efficiency;
  assert.deepEqual([still.reached, still.by_run], [null, [null, null]]);
  assert.equal(watched.reached.replies, 16 * step);
  assert.equal(
    watched.reached.tokens,
    steps.slice(0, step).reduce((total, { metrics }) => total + metrics.tokens, 0),
  );
  await assert.rejects(compared(['still', 'watched'], { target: 50 }), /from 0 to 1/);
});

test('a run does not differ from itself', async () => {
  const { comparisons, warnings } = await compared(['fast1', 'fast1']);
  assert.deepEqual([comparisons[0].interval, comparisons[0].verdict], [[0, 0], 'inconclusive']);
  assert.match(warnings[0], /very same weights/);
});

test('wrong names are refused', async () => {
  await assert.rejects(compared(['stil', 'fast']), /no run or group is named "stil".*Did you mean "still"/);
  await assert.rejects(compared(['fast']), /at least two/);
});

test("a trial's bench counts only if it is named, and then gets the trial's settings and widens the intervals", async () => {
  await trainAs('lacking', undefined, 'seed=3');
  await trainAs('having', undefined, 'train.lr=0');
  const [narrow] = (await compared(['having', 'lacking'])).comparisons;
  const settings = { samples: 3, limit: 10, maxTokens: 7, temperature: 0.5 };
  const { results } = await evaluate({ ...engine, subject: 'having', bench: [file('other.jsonl')], ...settings });

  assert.deepEqual((await compared(['having', 'lacking'])).comparisons, [narrow]);

  const bench = [file('held.jsonl'), file('other.jsonl')];
  const { comparisons, confidence } = await compared(['having', 'lacking'], { bench });
  assert.deepEqual([comparisons[1].settings, confidence], [results[0].settings, 0.975]);
  assert.ok(comparisons[0].interval[1] > narrow.interval[1]);
  const direct = await evaluate({ ...engine, subject: 'lacking', bench: [file('other.jsonl')], ...settings });
  assert.equal(comparisons[1].b_result.accuracy, direct.results[0].accuracy);
});

test('a bench that was edited since one side was evaluated is asked anew', async () => {
  await trainAs('early', undefined, `eval.bench=[${file('edited.jsonl')}]`);
  const text = readFileSync(file('edited.jsonl'), 'utf8');
  writeFileSync(file('edited.jsonl'), text.replaceAll('?', '='));
  const [{ settings }] = (await compared(['early', 'still2'], { bench: [file('edited.jsonl')] })).comparisons;
  const { evals } = await show({ ...engine, run: 'early' });
  assert.deepEqual(
    evals.map((result) => [result.settings.problems_sha256 === settings.problems_sha256, result.outdated]).slice(-2),
    [
      [false, true],
      [true, undefined],
    ],
  );
});

test('mismatched settings are refused, and the suggested flags settle it', async () => {
  await trainAs('greedy', undefined, 'eval.samples=1', 'eval.temperature=0');
  const { code, stderr } = await space.run('compare', 'fast1', 'greedy');
  assert.equal(code, 2);
  assert.match(stderr, /samples 4 against 1, temperature 1 against 0/);
  const { comparisons } = await space.json('compare', 'fast1', 'greedy', ...stderr.split('add: ')[1].trim().split(' '));
  assert.deepEqual([comparisons[0].settings.samples, comparisons[0].difference], [4, 0]);
});

test('it warns of unfinished runs, of mixed groups and of repeated seeds', async () => {
  await trainAs('mixed1', 'mixed');
  await trainAs('mixed2', 'mixed');
  await trainAs('mixed3', 'mixed', 'train.lr=2e-3');
  const database = new Database(join(space.store, 'rlr.db'));
  database.exec("UPDATE runs SET status = 'interrupted' WHERE name = 'mixed3'").close();
  const { warnings, subjects, comparisons } = await compared(['still', 'mixed']);
  assert.match(warnings.join('\n'), /mixed3 has not finished[^]*more than the seed \(train.lr\)[^]*seed 1 is repeated/);
  assert.deepEqual([subjects[1].runs.length, comparisons[0].compares], [2, 'checkpoints']);
});

test('recipes differ by the names of their parts, or else by their order', async () => {
  const load = async (rewards) => (await loadRecipe({ recipe: 'lab', set: [`rewards=[${rewards}]`] })).recipe;
  const differences = async (...lists) => recipeDifferences(await Promise.all(lists.map(load)));
  assert.deepEqual(await differences('math, exact', '{type: exact, weight: 2}, math'), [
    { path: 'rewards.exact.weight', values: [1, 2] },
  ]);
  const [added] = await differences('math', 'math, exact');
  assert.deepEqual([added.path, added.values[0], added.values[1].type], ['rewards.exact', null, 'exact']);
  const [order] = await differences('math, exact', 'exact, math');
  assert.deepEqual(order.values[1], ['exact', 'math']);
});
