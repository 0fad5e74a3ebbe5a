import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import Database from 'better-sqlite3';
import { openDatabase } from '../../src/store/database.js';
import { root } from '../support/needs.js';
import { scratch } from '../support/scratch.js';

const RELEASED = join(root, 'test/fixtures/released');

/** Every table and index, without comments or layout. */
function schemaOf(file) {
  const database = openDatabase(file);
  const texts = database.prepare('SELECT sql FROM sqlite_schema WHERE sql NOT NULL ORDER BY name').pluck().all();
  database.close();
  return texts.map((text) => text.replace(/--.*|\s/g, ''));
}

test("each release's store migrates to the very tables of a new one", () => {
  const archives = readdirSync(RELEASED);
  assert.ok(archives.includes('0.2.0.tar.gz'));
  for (const archive of archives) {
    const cwd = scratch();
    execFileSync('tar', ['--no-same-owner', '-xzf', join(RELEASED, archive)], { cwd });
    assert.deepEqual(schemaOf(join(cwd, 'runs/rlr.db')), schemaOf(':memory:'), archive);
  }
});

test('a store from before the first release is refused, and left as it is', () => {
  for (const format of [1, 2]) {
    const file = join(scratch(), 'rlr.db');
    new Database(file).exec(`CREATE TABLE runs (id); PRAGMA user_version = ${format}`).close();
    const bytes = readFileSync(file);
    assert.throws(() => openDatabase(file), { name: 'UserError', message: /older than rlr 0\.2\.0/ });
    assert.deepEqual(readFileSync(file), bytes);
  }
});
