// Each file of released/ holds a killed run as that release left it, its cached stage, and what the release said of it.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import Database from 'better-sqlite3';
import { exportModel, runs, samples, show } from '../../dist/index.js';
import { FORMAT, MIGRATIONS } from '../../dist/store/schema.js';
import { workspace } from '../support/cli.js';
import { root } from '../support/needs.js';
import { needsReadOnly, runReadOnly } from './read-only.js';

const FIXTURES = join(import.meta.dirname, '../fixtures/released');

function unpack(archive) {
  const space = workspace({});
  execFileSync('tar', ['--no-same-owner', '-xzf', join(FIXTURES, archive)], { cwd: space.folder });
  // The warnings have since been reworded.
  const said = readFileSync(join(space.folder, 'said.json'), 'utf8').replace(/\breplies\b/g, 'completions');
  return { ...space, said: JSON.parse(said) };
}

function withDatabase({ store }, use) {
  const database = new Database(join(store, 'rlr.db'));
  try {
    return use(database);
  } finally {
    database.close();
  }
}

const tablesOf = (database) => database.prepare("SELECT name FROM sqlite_schema WHERE type = 'table'").pluck().all();
const contentsOf = (database) =>
  Object.fromEntries(tablesOf(database).map((table) => [table, database.prepare(`SELECT * FROM ${table}`).all()]));

/** Fields may have been added since. Numbers may differ by `tolerance`. */
function assertHolds(found, expected, tolerance = 0, path = '') {
  if (typeof expected === 'number')
    return assert.ok(Math.abs(found - expected) <= tolerance, `${path} is ${found}, and was ${expected}`);
  if (typeof expected !== 'object' || expected === null || Buffer.isBuffer(expected))
    return assert.deepEqual(found, expected, path);
  if (Array.isArray(expected)) assert.equal(found.length, expected.length, path);
  for (const key of Object.keys(expected)) assertHolds(found[key], expected[key], tolerance, `${path}.${key}`);
}

for (const archive of readdirSync(FIXTURES)) {
  const release = archive.replace('.tar.gz', '');

  test(`a store of ${release} is migrated with every row, and reads as it did`, async () => {
    const space = unpack(archive);
    const { store, said } = space;
    const before = withDatabase(space, contentsOf);
    assert.equal(before.rollouts.length, 32);
    assertHolds(await show({ store }), said.show);
    assertHolds(await runs({ store }), said.runs);
    assertHolds(await samples({ store, limit: 99 }), said.samples);
    assertHolds(withDatabase(space, contentsOf), before);
    assert.equal(
      withDatabase(space, (database) => database.pragma('user_version', { simple: true })),
      FORMAT,
    );
  });

  test(`a run of ${release} resumes from its checkpoint and its cached stage, as that release resumed it`, async () => {
    const space = unpack(archive);
    const { code, stdout, stderr } = await space.run('resume', 'run', '--json', '--threads', '1');
    assert.equal(code, 0, stderr);
    assert.match(stderr, /The stage base is cached/);
    const [found, expected] = [JSON.parse(stdout), space.said.resume];
    assert.equal(found.status, 'finished');
    assertHolds(found.steps.slice(0, 2), space.said.show.steps.slice(0, 2));
    // On another instruction set, results differ by rounding, and then so may the samples.
    if (/results will differ by rounding/.test(stderr)) return assert.equal(found.steps.length, 4);
    assert.equal(found.weights_sha256, expected.weights_sha256);
    assertHolds(
      found.steps,
      expected.steps.map(({ metrics }) => ({ metrics })),
    );
  });

  test(
    `a store of ${release} can be read where it cannot be written, and so cannot be migrated`,
    needsReadOnly(),
    () => {
      const space = unpack(archive);
      const bytes = readFileSync(join(space.store, 'rlr.db'));
      const { stdout, stderr } = runReadOnly(space, space.store, 'show', '--json');
      assertHolds(JSON.parse(stdout || stderr), space.said.show);
      assert.deepEqual(readFileSync(join(space.store, 'rlr.db')), bytes);
    },
  );
}

test('a newer store and a newer checkpoint are refused, and left as they are', async () => {
  const space = unpack(readdirSync(FIXTURES)[0]);
  const { store, folder } = space;
  writeFileSync(join(store, 'run/step-000002/rlr-state.json'), '{"format": 99}');
  await assert.rejects(
    exportModel({ store, subject: 'run', out: join(folder, 'out') }),
    /newer version of rlr wrote this checkpoint/,
  );

  withDatabase(space, (database) => database.pragma(`user_version = ${FORMAT + 1}`));
  const bytes = readFileSync(join(store, 'rlr.db'));
  const { code, stderr } = await space.run('runs');
  assert.equal(code, 2);
  assert.match(stderr, /rlr\.db: a newer version of rlr wrote this store/);
  assert.deepEqual(readFileSync(join(store, 'rlr.db')), bytes);
});

test('the manual names every table and column', () => {
  const database = new Database(':memory:');
  for (const migration of MIGRATIONS) database.exec(migration);
  const lines = readFileSync(join(root, 'docs/store.md'), 'utf8').split('\n');
  for (const table of tablesOf(database).filter((name) => !name.startsWith('sqlite_'))) {
    const line = lines.find((text) => text.startsWith(`| \`${table}\` |`)) ?? '';
    for (const { name } of database.pragma(`table_info(${table})`))
      assert.ok(line.includes(`\`${name}\``), `docs/store.md lacks ${table}.${name}`);
  }
});
