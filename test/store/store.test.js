import assert from 'node:assert/strict';
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { removeRuns, runs, samples, show, train } from '../../dist/index.js';
import { withStore } from '../../dist/store/store.js';
import { range } from '../../dist/util/collections.js';
import { checkpointsIn, crashSpace, recordOf } from '../support/crash.js';

const space = crashSpace();
const { store } = space;
process.env.RLR_CACHE = join(space.folder, 'cache');
// One name is the start of another, and two hold what SQL's LIKE or a checkpoint's name would match.
const NAMES = ['run', 'run-1', 'r_n', 'step-000004', 'e', 'f', 'g', 'h'];
const namesLeft = async () => (await runs({ store })).runs.map(({ run }) => run).sort();
const query = (sql, ...values) =>
  withStore({ store }, 'write', (opened) => opened.sql(sql)[/^SELECT/.test(sql) ? 'all' : 'run'](...values));

test('eight runs and a reader share a new store and a cold cache, and one of them trains the first stage', async () => {
  const flags = (index) => ['--threads', '1', '--set', 'train.steps=4', '--set', `seed=${Math.max(1, index)}`];
  let results;
  const all = Promise.all(NAMES.map((name, index) => space.run('train', 'run.yaml', '--name', name, ...flags(index))));
  void all.then((found) => (results = found));
  let readsOfLiveRuns = 0;
  while (!results) {
    const live = (await runs({ store })).runs.findLast(({ status }) => status === 'running');
    if (live) {
      await show({ store, run: live.run });
      assert.equal((await samples({ store, run: live.run, where: 'prompt contains "+"' })).matched % 8, 0);
      readsOfLiveRuns++;
    }
    await sleep(50);
  }
  for (const { code, stderr } of results) assert.equal(code, 0, stderr);
  assert.ok(readsOfLiveRuns > 0);
  assert.deepEqual(await query("SELECT count(*) AS steps FROM steps WHERE stage = 'base'"), [{ steps: 30 }]);
  assert.deepEqual(
    await query('SELECT count(*) AS n FROM rollouts GROUP BY run_id'),
    range(8).map(() => ({ n: 32 })),
  );
  const [first, twin] = await Promise.all(['run', 'run-1'].map((name) => recordOf(space, name)));
  assert.deepEqual({ ...first, steps: [] }, { ...twin, steps: [] });
});

test('rm removes a run with its rows and files, and nothing of a twin or of the user', async () => {
  const twin = await recordOf(space, 'run-1');
  const evaluations = (await query('SELECT id FROM evaluations')).length;
  writeFileSync(join(store, 'r_n/notes.txt'), 'mine');
  const gone = ['run', 'r_n', 'step-000004'];
  assert.deepEqual(await space.json('rm', ...gone), { removed: gone, left: [join(store, 'r_n/notes.txt')] });
  assert.deepEqual(await namesLeft(), ['e', 'f', 'g', 'h', 'run-1']);
  assert.deepEqual(readdirSync(store).sort(), ['e', 'f', 'g', 'h', 'r_n', 'rlr.db', 'run-1']);
  assert.deepEqual(readdirSync(join(store, 'r_n')), ['notes.txt']);
  assert.deepEqual(await recordOf(space, 'run-1'), twin);
  assert.equal(checkpointsIn(space, 'run-1').at(-1), 'step-000004');
  for (const table of ['steps', 'prompts', 'rollouts', 'run_evaluations'])
    assert.equal((await query(`SELECT DISTINCT run_id FROM ${table}`)).length, 5);
  // Those of steps 3 and 4, of the two that had no twin.
  assert.equal((await query('SELECT id FROM evaluations')).length, evaluations - 4);
});

test('rm takes only exact names, never a path or a pattern, and removes none if one is wrong', async () => {
  const before = readdirSync(space.folder, { recursive: true });
  for (const name of ['', '.', '..', '../cache', 'e/', 'e/..', store, '*', '%', '_', 'rlr.db', "' OR 1=1 --", 'r_n'])
    await assert.rejects(removeRuns({ store, runs: ['e', name] }), /no run is named/);
  await query("UPDATE runs SET name = '..', group_name = 'all' WHERE name = 'h'");
  await assert.rejects(removeRuns({ store, runs: ['..'] }), /cannot name a run/);
  await query("UPDATE runs SET name = 'h' WHERE name = '..'");
  await assert.rejects(removeRuns({ store, runs: ['all'] }), /is a group.*rlr rm h$/);
  assert.deepEqual(readdirSync(space.folder, { recursive: true }), before);
});

test('rm spares a run that another starts from or is scored by unless forced, and clears one whose folder is gone', async () => {
  const set = [`model=${join(store, 'e/step-000004')}`, 'rewards=[random, {type: judge, model: f}]', 'train.steps=1'];
  await train({ store, recipe: join(space.folder, 'run.yaml'), name: 'heir', set, threads: 1 });
  await assert.rejects(removeRuns({ store, runs: ['e'] }), /"heir" reads files of "e"/);
  await assert.rejects(removeRuns({ store, runs: ['f'] }), /"heir" reads files of "f"/);
  rmSync(join(store, 'f'), { recursive: true });
  await removeRuns({ store, runs: ['e', 'f'], force: true });
  assert.deepEqual(await namesLeft(), ['g', 'h', 'heir', 'run-1']);
  assert.ok(!existsSync(join(store, 'e')) && !existsSync(join(store, 'f')));
});

test('a damaged database is named and left as it is, with the checkpoints', async () => {
  const whole = readFileSync(join(store, 'rlr.db'));
  const damages = {
    empty: Buffer.alloc(0),
    text: Buffer.from('not a database\n'.repeat(99)),
    cut: whole.subarray(0, 6000),
    overwritten: Buffer.from(whole).fill(0xff, 4096, 40_960),
  };
  for (const [name, bytes] of Object.entries(damages)) {
    const damaged = join(space.folder, name);
    mkdirSync(damaged);
    cpSync(join(store, 'g'), join(damaged, 'g'), { recursive: true });
    writeFileSync(join(damaged, 'rlr.db'), bytes);
    const start = (options) => train({ ...options, recipe: 'lab', threads: 1 });
    for (const command of [show, removeRuns, start])
      await assert.rejects(
        command({ store: damaged, runs: ['g'] }),
        /rlr\.db is damaged.*checkpoints beside it are untouched/,
      );
    assert.deepEqual(readFileSync(join(damaged, 'rlr.db')), bytes);
    assert.deepEqual(checkpointsIn({ store: damaged }, 'g'), checkpointsIn(space, 'g'));
  }
  const { code, stderr } = await space.run('resume', 'g', '--store', 'overwritten');
  assert.equal(code, 1);
  assert.match(stderr, /^error: \S+rlr\.db is damaged[^\n]*\n$/);
});
