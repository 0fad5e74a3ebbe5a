import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import Database from 'better-sqlite3';
import { compare, evaluate, importStores, resume, runs, score, train } from '../../../dist/index.js';
import { TINY, workspace } from '../../support/cli.js';
import { root } from '../../support/needs.js';
import { scratch } from '../../support/scratch.js';
import { needsReadOnly, runReadOnly } from '../read-only.js';

const space = workspace(TINY);
process.env.RLR_CACHE = space.environment.RLR_CACHE;
const tiny = { recipe: join(space.folder, 'tiny.yaml'), threads: 1 };
const SAVING = ['train.checkpoint_every=2', 'train.keep_checkpoints=2'];

const newStore = () => join(scratch(), 'runs');
const trainIn = (store, name, { seed = 1, set = [], ...options } = {}) =>
  train({ ...tiny, store, name, set: [...SAVING, `seed=${seed}`, ...set], ...options });
const actions = async (store, source, options) =>
  (await importStores({ store, sources: [source], ...options })).runs.map(({ run, action }) => `${run} ${action}`);

function copyOf(store) {
  const copy = newStore();
  cpSync(store, copy, { recursive: true });
  return copy;
}

function withDatabase(store, use) {
  const database = new Database(join(store, 'rlr.db'));
  try {
    return use(database);
  } finally {
    database.close();
  }
}

const execute = (store, sql) => withDatabase(store, (database) => void database.exec(sql));

/** Every row of every table, with each id replaced by what it stands for, and every file of the runs' checkpoints. */
function contentsOf(store) {
  const rows = withDatabase(store, (database) => {
    assert.deepEqual(database.pragma('foreign_key_check'), []);
    const lookUp = (table, column) => new Map(database.prepare(`SELECT id, ${column} FROM ${table}`).raw().all());
    const meanings = {
      run_id: lookUp('runs', 'name'),
      evaluation_id: lookUp('evaluations', 'key'),
      rescore_id: lookUp('rescores', 'created_at'),
    };
    // A run is on record as being in the store that has it.
    const describe = ({ environment, ...row }) =>
      JSON.stringify({ ...row, environment: environment?.replace(/"store":"[^"]*"/, '') }, (key, value) =>
        key === 'id' ? undefined : (meanings[key]?.get(value) ?? value),
      );
    const tables = database.prepare("SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite_%'");
    const read = (table) => database.prepare(`SELECT * FROM ${table}`).all().map(describe).sort();
    return Object.fromEntries(
      tables
        .pluck()
        .all()
        .map((table) => [table, read(table)]),
    );
  });
  const files = readdirSync(store, { recursive: true }).filter((path) => /step-.*\.(json|safetensors)$/.test(path));
  return { ...rows, files: files.sort().map((path) => `${path} ${readFileSync(join(store, path), 'base64')}`) };
}

/** Options that call `act` once a stage has done `step` steps. */
function atStep(step, act, stage = 'rl') {
  const controller = new AbortController();
  const start = (label) => ({ update: (done) => label === stage && done === step && act(controller), finish() {} });
  return { signal: controller.signal, reporter: { info() {}, warn() {}, start } };
}
const stoppedAt = (step, stage) => atStep(step, (controller) => controller.abort(), stage);

const [first, second, half] = [newStore(), newStore(), newStore()];
await trainIn(first, 'a-s1', { group: 'a' });
await trainIn(second, 'a-s2', { group: 'a', seed: 2 });
await trainIn(half, 'h', stoppedAt(3));
const whole = copyOf(half);
await resume({ store: whole, run: 'h', threads: 1 });

test('every column of every table arrives, under new ids, and a second import changes nothing', async () => {
  const [source, store] = [copyOf(first), copyOf(second)];
  await score({ store: source, subject: 'a-s1', threads: 1 });
  await score({ store, subject: 'a-s2', threads: 1 });
  withDatabase(source, (database) => {
    database.exec(`INSERT INTO memo VALUES ('request', '"answer"')`);
    database.exec(
      `INSERT INTO evaluations (key, bench, weights_sha256, settings, device) VALUES ('no run', '', '', '', '')`,
    );
    database.exec(`INSERT INTO trials VALUES (1, 2); INSERT INTO model_evaluations VALUES ('owner/model', 2, '{}')`);
    // So that a column which is left out cannot pass as null.
    for (const table of ['rollouts', 'eval_samples'])
      for (const { name, notnull } of database.pragma(`table_info(${table})`))
        if (!notnull) database.exec(`UPDATE ${table} SET ${name} = 7 WHERE ${name} IS NULL AND sample = 1`);
  });
  // Both evaluated the same starting model. Its samples here stand.
  execute(
    source,
    'UPDATE eval_samples SET turns = NULL, checks = NULL, extracted = nullif(extracted, 7) WHERE evaluation_id = 1',
  );
  const [theirs, ours] = [contentsOf(source), contentsOf(store)];
  for (const [table, rows] of Object.entries(theirs))
    assert.ok(rows.length > 0, `Give the source some rows of ${table} here, and have the import copy them.`);

  assert.deepEqual(await actions(store, source), ['a-s1 added']);
  const merged = contentsOf(store);
  for (const table of Object.keys(theirs))
    assert.deepEqual(merged[table], [...new Set([...theirs[table], ...ours[table]])].sort(), table);
  assert.equal(merged.evaluations.length, theirs.evaluations.length + ours.evaluations.length - 1);
  assert.deepEqual(await actions(store, source), ['a-s1 unchanged']);
  assert.deepEqual([contentsOf(store), contentsOf(source)], [merged, theirs]);
});

test('the command merges stores, and a comparison is that of runs made in one', async () => {
  const { code, stdout, stderr } = await space.run('import', first, join(second, 'rlr.db'));
  assert.equal(code, 0, stderr);
  assert.match(stdout, /a-s1 +a +added +finished +6\na-s2 +a +added/);
  const together = copyOf(first);
  await trainIn(together, 'a-s2', { group: 'a', seed: 2 });
  const compared = async (store) => (await compare({ store, subjects: ['a@0', 'a'], threads: 1 })).comparisons;
  assert.deepEqual(await compared(space.store), await compared(together));
});

test('a run that is imported half done can be imported again, or resumed, and is never set back', async () => {
  const store = newStore();
  await actions(store, half);
  const resumed = copyOf(store);
  assert.deepEqual(await actions(store, whole), ['h updated']);
  assert.deepEqual(contentsOf(store), contentsOf(whole));
  assert.deepEqual(await actions(store, half), ['h kept']);
  assert.deepEqual(contentsOf(store), contentsOf(whole));

  await resume({ store: resumed, run: 'h', threads: 1 });
  assert.deepEqual(contentsOf(resumed).files, contentsOf(whole).files);
  assert.deepEqual(await actions(resumed, whole), ['h unchanged']);

  await resume({ store: resumed, run: 'h', steps: 8, threads: 1 });
  assert.deepEqual(await actions(store, resumed), ['h updated']);
  assert.deepEqual(contentsOf(store).runs, contentsOf(resumed).runs);
  assert.deepEqual(contentsOf(store).files, contentsOf(resumed).files);
});

test('steps past a checkpoint give way, and a run that went two ways is refused', async () => {
  const store = copyOf(whole);
  execute(store, `UPDATE steps SET metrics = '{}' WHERE step > 4; UPDATE runs SET status = 'running'`);
  const killed = copyOf(store);
  await assert.rejects(actions(store, whole), /"h" went on in both stores/);
  assert.deepEqual(await actions(store, whole, { prefix: 'b-' }), ['b-h added']);
  assert.deepEqual(await actions(store, whole), ['b-h unchanged']);

  rmSync(join(killed, 'h/step-000006'), { recursive: true });
  assert.deepEqual(await actions(killed, whole), ['h updated']);
  assert.deepEqual(contentsOf(killed), contentsOf(whole));
});

test('a name that is taken stops the whole source, until it has a prefix', async () => {
  const [store, source] = [copyOf(first), copyOf(second)];
  await trainIn(source, 'a-s1', { group: 'a' });
  await assert.rejects(actions(store, source), /another run here is named "a-s1". Nothing .* --prefix/);
  assert.deepEqual(contentsOf(store), contentsOf(first));
  assert.deepEqual(await actions(store, source, { prefix: 'b-' }), ['b-a-s2 added', 'b-a-s1 added']);
  assert.deepEqual(
    (await runs({ store })).runs.map(({ group }) => group),
    ['a', 'b-a', 'b-a'],
  );
  assert.deepEqual(await actions(source, store, { prefix: 'c-' }), [
    'c-a-s1 added',
    'a-s2 unchanged',
    'a-s1 unchanged',
  ]);

  const hiding = copyOf(half);
  execute(hiding, `UPDATE runs SET name = 'a'`);
  await assert.rejects(actions(store, hiding), /"a" would name both a run and a group/);
  mkdirSync(join(store, 'h/mine'), { recursive: true });
  await assert.rejects(actions(store, half), /has a "h" that is no run/);
});

test('a complete evaluation replaces a partial one, and later ones arrive', async () => {
  const [store, source] = [copyOf(first), copyOf(first)];
  await evaluate({ store: source, subject: 'a-s1', samples: 2, threads: 1 });
  execute(
    store,
    `DELETE FROM run_evaluations WHERE evaluation_id = 2; UPDATE evaluations SET summary = NULL WHERE id = 2;
     DELETE FROM eval_samples WHERE evaluation_id = 2 AND sample > 0; UPDATE eval_samples SET text = '' WHERE evaluation_id = 2`,
  );
  await actions(store, source);
  assert.equal(contentsOf(store).evaluations.length, 3);
  assert.deepEqual(contentsOf(store), contentsOf(source));
});

test('a live source is imported as far as it has come, and goes on unharmed', async () => {
  const [source, store] = [newStore(), newStore()];
  let midway;
  const command = [join(root, 'bin/rlr.js'), 'import', source, '--store', store, '--json'];
  await trainIn(
    source,
    'h',
    atStep(3, () => (midway = spawnSync(process.execPath, command, { encoding: 'utf8' }))),
  );
  assert.match(midway.stderr, /h is still running/);
  const [{ status, step }] = JSON.parse(midway.stdout).runs;
  assert.deepEqual([status, step, readdirSync(join(store, 'h'))], ['interrupted', 3, ['lock', 'step-000002']]);
  await actions(store, source);
  assert.deepEqual(contentsOf(store), contentsOf(source));
  assert.deepEqual(contentsOf(store).files, contentsOf(whole).files);
});

test('a run that stopped in an earlier stage brings its checkpoint', async () => {
  const [source, store] = [newStore(), newStore()];
  await trainIn(source, 'early', { set: ['stages.base.train.steps=149'], ...stoppedAt(4, 'base') });
  await actions(store, source);
  assert.match(contentsOf(store).files[0], /^early\/stages\/\w+\/step-000004\//);
  assert.deepEqual(contentsOf(store), contentsOf(source));
  await resume({ store: source, run: 'early', threads: 1 });
  await actions(store, source);
  assert.deepEqual(contentsOf(store), contentsOf(source));
});

test('an import that is killed leaves a run that reads as interrupted, and is finished by the next', async () => {
  const strike = ['--import', join(root, 'test/support/strike.js'), join(root, 'bin/rlr.js')];
  for (const moment of ['database 9', 'stage 16']) {
    const store = copyOf(half);
    const env = { ...process.env, STRIKE: `${moment} SIGKILL` };
    assert.equal(
      spawnSync(process.execPath, [...strike, 'import', whole, '--store', store], { env }).signal,
      'SIGKILL',
    );
    assert.equal((await runs({ store })).runs[0].status, 'interrupted');
    assert.deepEqual(await actions(store, whole), ['h updated']);
    assert.deepEqual(contentsOf(store), contentsOf(whole), moment);
  }
});

test('imports at once add a run once', async () => {
  const store = newStore();
  assert.deepEqual((await Promise.all([actions(store, whole), actions(store, whole)])).flat().sort(), [
    'h added',
    'h unchanged',
  ]);
  assert.deepEqual(contentsOf(store), contentsOf(whole));
});

test('a read-only store of the first release is imported, and stays as it was', needsReadOnly(), async () => {
  const old = workspace({});
  execFileSync('tar', ['--no-same-owner', '-xzf', join(root, 'test/fixtures/released/0.2.0.tar.gz')], {
    cwd: old.folder,
  });
  const [bytes, store] = [readFileSync(join(old.store, 'rlr.db')), newStore()];
  const { status, stderr } = runReadOnly(old, old.store, 'import', old.store, '--store', store);
  assert.equal(status, 0, stderr);
  assert.deepEqual(readFileSync(join(old.store, 'rlr.db')), bytes);
  assert.deepEqual(await runs({ store }), await runs({ store: old.store }));
  const [ours, theirs] = [contentsOf(store), contentsOf(old.store)];
  assert.deepEqual({ ...ours, runs: null }, { ...theirs, runs: null });
});

test('what is not a store, or not a safe one, is refused with the cause', async () => {
  const store = newStore();
  await assert.rejects(actions(store, join(space.folder, 'absent')), /absent: there is no such folder/);
  await assert.rejects(actions(store, space.folder), /Name the folder that holds rlr.db/);
  await assert.rejects(actions(store, scratch({ 'rlr.db': '' })), /or an empty one/);
  await assert.rejects(actions(store, scratch({ 'rlr.db': 'text, not a database' })), /case-\w+\/rlr.db is damaged/);
  await assert.rejects(actions(store, first, { prefix: '../' }), /cannot name a run/);
  assert.ok(!existsSync(store));
  await assert.rejects(actions(first, first), /being imported into/);

  const source = copyOf(half);
  execute(source, `UPDATE runs SET name = '../outside'`);
  await assert.rejects(actions(store, source), /cannot name a run/);
  execute(source, 'PRAGMA user_version = 99');
  await assert.rejects(actions(store, source), /a newer version of rlr wrote this store/);
});

test('a database that was moved without its checkpoints is imported with a warning, and they can follow', async () => {
  const [source, store, warnings] = [newStore(), newStore(), []];
  await trainIn(source, 'bare');
  const stripped = copyOf(source);
  rmSync(join(stripped, 'bare'), { recursive: true });
  const reporter = { info() {}, warn: (message) => warnings.push(message) };
  await actions(newStore(), source, { reporter });
  assert.deepEqual(warnings, []);
  assert.deepEqual(await actions(store, stripped, { reporter }), ['bare added']);
  assert.match(warnings.join(), /has no checkpoint of bare/);
  await actions(store, source);
  assert.deepEqual(contentsOf(store), contentsOf(source));
});
