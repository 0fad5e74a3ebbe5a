import assert from 'node:assert/strict';
import { existsSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { runs, sweep, train } from '../../dist/index.js';
import { createRun, findRun } from '../../dist/store/runs.js';
import { Store } from '../../dist/store/store.js';
import { silentReporter } from '../../dist/util/reporter.js';
import { TINY, workspace } from '../support/cli.js';

const space = workspace(TINY);
process.env.RLR_CACHE = space.environment.RLR_CACHE;
const file = (name) => join(space.folder, name);
const tiny = { store: space.store, threads: 2, recipes: [file('tiny.yaml')] };
const statuses = async (group) =>
  (await runs(tiny)).runs.filter((run) => run.group === group).map(({ status }) => status);

test('a bad variant stops everything before any run, and a dry run stores nothing', async () => {
  await assert.rejects(sweep({ ...tiny, grid: ['train.lr=1e-3,fast'] }), /--grid train.lr=1e-3,fast: /);
  await assert.rejects(sweep({ ...tiny, seeds: [1, 1] }), /repeated/);
  const plan = await sweep({ ...tiny, recipes: [file('tiny.yaml')], name: 'x', grid: ['train.lr=1,2'], dryRun: true });
  assert.deepEqual(
    plan.runs.map(({ run }) => run),
    ['x-lr=1-s1', 'x-lr=2-s1'],
  );
  assert.ok(!existsSync(space.store));
});

test('a sweep shares its first stage, equals single runs, and is not repeated or mixed up', async () => {
  const { code, stdout, stderr } = await space.run('sweep', 'tiny.yaml', '--seeds', '1,2', '--jobs', '2');
  assert.equal(code, 0, stderr);
  assert.match(stdout, /Next: rlr compare tiny@0 tiny\n$/);
  assert.equal(readdirSync(file('cache/stages')).filter((name) => !name.endsWith('.lock')).length, 1);
  const alone = await train({ ...tiny, recipe: file('tiny.yaml'), set: ['seed=2'], name: 'alone' });
  assert.equal((await space.json('resume', 'tiny-s2')).weights_sha256, alone.weights_sha256);

  const again = await sweep({ ...tiny, seeds: [1, 2, 3], dryRun: true });
  assert.deepEqual(
    again.runs.map(({ action }) => action),
    ['skip', 'skip', 'train'],
  );
  await assert.rejects(sweep({ ...tiny, seeds: [9], set: ['train.lr=0.5'] }), /train.lr was 0.001 and is now 0.5/);
  await assert.rejects(sweep({ ...tiny, name: 'alone' }), /name of a run/);
  writeFileSync(file('sums.jsonl'), TINY['sums.jsonl'].replaceAll('?', '='));
  await assert.rejects(sweep(tiny), /changed since .* began: the data in /);
  writeFileSync(file('sums.jsonl'), TINY['sums.jsonl']);
});

test('a failed run gives exit 1, and the others still finish', async () => {
  const { code, stdout, stderr } = await space.run(
    ...['sweep', 'tiny.yaml', '--name', 'risky', '--grid', 'train.lr=1e38,1e-3', '--jobs', '1', '--json'],
  );
  assert.deepEqual([code, ...JSON.parse(stdout).runs.map(({ status }) => status)], [1, 'failed', 'finished']);
  assert.match(stderr, /1 of 2 runs did not finish[^]*risky-lr=1e38-s1: .*not finite/);
});

test('Ctrl-C saves every child and exits 130, and the same command resumes them', async () => {
  // The reward is slow for as long as a file exists, so the interruption always lands inside the runs.
  writeFileSync(file('slow'), '');
  writeFileSync(
    file('slow.mjs'),
    `import { existsSync } from 'node:fs';
     import { setTimeout as sleep } from 'node:timers/promises';
     export default async function (samples) {
       if (existsSync('slow')) await sleep(500);
       return samples.map(() => 0);
     }`,
  );
  const rewards = 'rewards=[math, {type: module, source: slow.mjs}]';
  const command = ['sweep', 'tiny.yaml', '--name', 'long', '--seeds', '1,2', '--jobs', '2', '--set', rewards];
  const child = space.start(...command, '--set', 'train.steps=30');
  const started = async () => (await runs(tiny)).runs.filter(({ group, step }) => group === 'long' && step > 0).length;
  while (child.exitCode === null && (await started()) < 2) await sleep(50);
  child.kill('SIGINT');
  assert.equal((await child.done).code, 130, child.output.stderr);
  assert.deepEqual(await statuses('long'), ['interrupted', 'interrupted']);
  for (const run of ['long-s1', 'long-s2']) assert.match(readdirSync(join(space.store, run)).join(), /step-\d+/);

  rmSync(file('slow'));
  const again = await space.json(...command, '--set', 'train.steps=30');
  assert.deepEqual(
    again.runs.map(({ action, status }) => `${action} ${status}`),
    ['resume finished', 'resume finished'],
  );
});

test("a run that another sweep of the same name has taken is not called failed, unless it is another recipe's", async () => {
  const store = new Store(tiny, 'write');
  const take = (name, like) =>
    createRun(store, { name, stem: name }, { ...findRun(store, like), group: name.split('-')[0] }).lock;
  const locks = [];
  // Both are taken after the sweep has planned them: the first just as it starts, and the second well before.
  const overtaken = (name, seeds, likes) => {
    const info = (text) =>
      text.startsWith('Starting') && locks.push(...likes.map((like, at) => take(`${name}-s${at + 1}`, like)));
    return sweep({ ...tiny, name, seeds, jobs: 1, reporter: { ...silentReporter, info } });
  };
  const same = await overtaken('twice', [1, 2], ['tiny-s1', 'tiny-s2']);
  assert.deepEqual(
    same.runs.map(({ status, error }) => [status, error]),
    [
      ['running', null],
      ['running', null],
    ],
  );
  const [other] = (await overtaken('mixed', [1], ['long-s1'])).runs;
  assert.match(`${other.status} ${other.error}`, /^failed .* has another recipe/);
  for (const lock of locks) lock.release();
  store.close();
});
