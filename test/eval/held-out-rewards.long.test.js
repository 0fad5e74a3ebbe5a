import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import Database from 'better-sqlite3';
import { mean } from '../../dist/util/numbers.js';
import { residentWorkspace, TINY } from '../support/cli.js';
import { assertClose } from '../support/numbers.js';

const rowsOf = (text) => text.trim().split('\n').map(JSON.parse);
const withoutAnswers = (text) =>
  rowsOf(text)
    .filter((_, at) => at % 2 === 0)
    .map(({ prompt, answer }) => JSON.stringify({ prompt, wanted: Number(answer) }))
    .join('\n');

const REWARDS = `import { appendFileSync } from 'node:fs';
let calls = 0;
export const near = (completions, { step }) => {
  if (step === 0) appendFileSync('asked.log', 'x'.repeat(completions.length));
  return completions.map(({ text, problem }) => -3 * Math.abs((Number(text.slice(2)) || 0) - problem.columns.wanted));
};
// Any call that training did not make would change what it pays.
export const counting = (completions, { step }) => (calls++, completions.map(({ sample }) => (step && (calls * sample) % 5)));
`;

const space = residentWorkspace({
  ...TINY,
  'open.jsonl': withoutAnswers(TINY['sums.jsonl']),
  'open-held.jsonl': withoutAnswers(TINY['held.jsonl']),
  'rewards.mjs': REWARDS,
  'open.yaml': `extends: tiny.yaml
dataset: {source: open.jsonl, validation: open-held.jsonl}
replace: [rewards]
rewards:
  - {type: module, source: 'rewards.mjs:near', workers: 1, normalize: group}
  - {type: module, source: 'rewards.mjs:counting', workers: 1, weight: 0.1}
  - {type: regex, pattern: '^A:', weight: 2}
  - {type: cheapness, of: tokens, weight: 0.1}
train: {steps: 12, lr: 3.0e-3, keep_checkpoints: 1}
eval: {bench: [], every: 4}
`,
});
const json = (...args) => space.json(...args, '--threads', '1');
const asked = () => readFileSync(join(space.folder, 'asked.log'), 'utf8').length;
const started = await space.run('train', 'open.yaml', '--name', 'a', '--threads', '1', '--json');
assert.equal(started.code, 0, started.stderr);
const trained = JSON.parse(started.stdout);

function samplesOf(id) {
  const database = new Database(join(space.store, 'rlr.db'), { readonly: true });
  const rows = database.prepare('SELECT * FROM eval_samples WHERE evaluation_id = ?').all(id);
  database.close();
  return rows;
}
const WANTED = rowsOf(withoutAnswers(TINY['held.jsonl'])).map(({ wanted }) => wanted);
const distance = ({ text, problem }) => Math.abs((Number(text.slice(2)) || 0) - WANTED[problem]);
const paid = (row) => -3 * distance(row) + 2 * Number(row.text.startsWith('A:'));

test('with no answers, held-out data gets the weighted sum of the rewards, and the best step goes by it', async () => {
  assert.doesNotMatch(started.stderr, /warning/i);
  const { evals, best_step: best } = trained;
  assert.deepEqual(
    evals.map(({ step, accuracy, metric }) => [step, accuracy, metric]),
    [0, 4, 8, 12].map((step) => [step, null, 'reward']),
  );
  assert.equal(best, evals.toSorted((x, y) => y.reward - x.reward)[0].step);
  const before = asked();
  const [result] = (await json('eval', 'a')).results;
  assert.deepEqual([asked(), result.reward, result.trial], [before, evals.at(-1).reward, undefined]);
  const rows = samplesOf(result.id);
  assertClose([result.reward, result.rewards.near.mean], [mean(rows.map(paid)), -3 * mean(rows.map(distance))], 1e-9);
  assert.deepEqual(Object.keys(result.rewards), ['near', 'counting', 'regex']);
  assert.deepEqual(
    rows.map(({ reward }) => reward),
    rows.map(paid),
  );
  assert.match(
    (await space.run('runs')).stdout,
    new RegExp(`reward[^]*${result.reward.toFixed(3)} on open.jsonl:validation`),
  );
  assert.equal((await json('eval', 'a@best')).step, best);
});

test('evaluating changes nothing in training', async () => {
  const quiet = await json('train', 'open.yaml', '--name', 'quiet', '--set', 'dataset.validation=0');
  assert.deepEqual([quiet.evals, quiet.weights_sha256], [[], trained.weights_sha256]);
});

test('a trial is no headline, widens no comparison, and can be removed', async () => {
  const [before, compared] = [await space.json('runs'), await json('compare', 'a@0', 'a')];
  const [limited] = (await json('eval', 'a', '--limit', '5')).results;
  const [other] = (await json('eval', 'a', '--bench', 'held.jsonl', '--max-tokens', '8')).results;
  assert.deepEqual([limited.trial, other.trial, other.reward], [true, true, undefined]);
  assert.deepEqual([await space.json('runs'), await json('compare', 'a@0', 'a')], [before, compared]);
  const trials = async () => (await space.json('show', 'a')).evals.flatMap(({ trial, id }) => (trial ? id : []));
  assert.deepEqual(await trials(), [limited.id, other.id]);
  await space.json('rm', '--eval', `${other.id}`);
  assert.deepEqual([await trials(), samplesOf(other.id)], [[limited.id], []]);
  await assert.rejects(space.json('rm', '--eval', '2'), /one of a's own/);
  await json('eval', 'a', '--limit', '4');
  await assert.rejects(space.json('rm', '--eval', `${other.id}`), /no evaluation has the id/);
  await space.json('rm', 'a', '--trials');
  assert.deepEqual((await space.json('show', 'a')).evals, trained.evals);
});

test('runs with different rewards are all scored by those of the first, once', async () => {
  await json('train', 'open.yaml', '--name', 'b', '--set', 'rewards.regex.weight=100');
  const { comparisons, warnings } = await json('compare', 'a@0', 'b');
  const [{ metric, difference, interval, a_result: a, b_result: b, rewards }] = comparisons;
  const rows = samplesOf((await json('eval', 'b')).results[0].id);
  assert.match(warnings.join(), /rewards of a@0/);
  assert.equal(metric, 'reward');
  assertClose(
    [a.reward, b.reward, difference],
    [trained.evals[0].reward, mean(rows.map(paid)), b.reward - a.reward],
    1e-9,
  );
  assert.ok(interval[0] < difference && difference < interval[1]);
  assertClose(rewards.near.b, -3 * mean(rows.map(distance)), 1e-9);
  const before = asked();
  assert.deepEqual([(await json('compare', 'a@0', 'b')).comparisons, asked()], [comparisons, before]);
});

test('a model with no run is a side of a comparison, with the bench and the rewards of the run', async () => {
  const folder = join(space.folder, 'exported');
  await space.json('export', 'a', '--out', folder);
  const [{ a_result: run, b_result: model }] = (await json('compare', 'a@0', folder)).comparisons;
  assertClose([run.reward, model.reward], [trained.evals[0].reward, trained.evals.at(-1).reward], 1e-9);
  await assert.rejects(json('eval', folder, '--bench', 'open-held.jsonl'), /no answers, and there is no --recipe/);
});

test('after an edit of a reward, the same completions are scored again', async () => {
  writeFileSync(join(space.folder, 'rewards.mjs'), REWARDS.replace('-3 *', '-6 *'));
  const [result] = (await json('eval', 'a')).results;
  assertClose(result.rewards.near.mean, 2 * trained.evals.at(-1).rewards.near.mean, 1e-9);
  assert.equal((await space.json('show', 'a')).best_step, trained.best_step);
  const [{ rewards }] = (await json('compare', 'a@0', 'a')).comparisons;
  assertClose(rewards.near.a, 2 * trained.evals[0].rewards.near.mean, 1e-9);
});

test('a checker leaves the reward beside accuracy, unless eval.metric chooses it', async () => {
  const { evals } = await json('train', 'tiny.yaml', '--name', 'checked', '--set', 'rewards.math.weight=2');
  assertClose(evals[0].reward, 2 * evals[0].accuracy, 1e-9);
  await json('train', 'tiny.yaml', '--name', 'chosen', '--set', 'eval.metric=reward');
  assert.deepEqual(
    (await space.json('runs')).runs.slice(-2).map(({ metric }) => metric),
    ['accuracy', 'reward'],
  );
});
