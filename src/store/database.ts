// Opening rlr.db: its migrations, and what to do when it is damaged or cannot be written.
import { chmodSync, copyFileSync, existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import Database from 'better-sqlite3';
import { DiskError, isUnwritable } from '../util/disk.js';
import { codeOf, messageOf, RunError, UserError } from '../util/errors.js';
import { FIRST_FORMAT, FORMAT, MIGRATIONS } from './schema.js';

const BUSY_PATIENCE_MS = 60_000;

/** Changing the journal mode does not wait for a busy database as other statements do. */
function useWriteAheadLog(database: Database.Database): void {
  for (const deadline = Date.now() + BUSY_PATIENCE_MS; ;) {
    try {
      return void database.pragma('journal_mode = WAL');
    } catch (error) {
      if (codeOf(error) !== 'SQLITE_BUSY' || Date.now() > deadline) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10);
    }
  }
}

function migrate(database: Database.Database, file: string): void {
  const version = (): number => database.pragma('user_version', { simple: true }) as number;
  const found = version();
  if (found === FORMAT) return;
  if (found > FORMAT) throw new UserError('a newer version of rlr wrote this store. Update rlr to open it.', { file });
  if (found !== 0 && found < FIRST_FORMAT)
    throw new UserError(
      'this store is older than rlr 0.2.0, the first release. Open it once with 0.2.0, which brings it up to date.',
      { file },
    );
  if (!database.memory) useWriteAheadLog(database);
  const upgrade = database.transaction(() => {
    // Another process may have got here first.
    const applied = version() === 0 ? 0 : version() - FIRST_FORMAT + 1;
    for (const migration of MIGRATIONS.slice(applied)) database.exec(migration);
    database.pragma(`user_version = ${FORMAT}`);
  });
  upgrade.immediate();
}

/** `shown` is the path that messages name. */
export function openDatabase(file: string, shown = file): Database.Database {
  const database = new Database(file, { timeout: BUSY_PATIENCE_MS });
  try {
    migrate(database, shown);
    database.pragma('synchronous = NORMAL');
    database.pragma('foreign_keys = ON');
    // In KiB. A run only appends, and would slowly fill a larger cache with pages that it never reads again.
    database.pragma('cache_size = -2000');
    return database;
  } catch (error) {
    database.close();
    throw error;
  }
}

/** The endings of the files that SQLite keeps beside a database. */
export const LOGS = ['-wal', '-journal'];

/** Copies a database with its logs. */
export function copyFiles(file: string, copy: string): void {
  for (const suffix of ['', ...LOGS].filter((suffix) => existsSync(file + suffix))) {
    copyFileSync(file + suffix, copy + suffix);
    chmodSync(copy + suffix, 0o600);
  }
}

/** Even to read, SQLite makes files beside the database, and an older format needs migrating. A copy allows both. */
export function openCopy(file: string): { database: Database.Database; folder: string } {
  const folder = mkdtempSync(join(tmpdir(), 'rlr-store-'));
  const copy = join(folder, basename(file));
  try {
    copyFiles(file, copy);
    const database = openDatabase(copy, file);
    database.pragma('query_only = ON');
    return { database, folder };
  } catch (error) {
    rmSync(folder, { recursive: true, force: true });
    throw error;
  }
}

export const isDatabaseError = (error: unknown): boolean => error instanceof Database.SqliteError;

export const damagedDatabase = (file: string, sign: string): RunError =>
  new RunError(
    `${file} is damaged (${sign}). The checkpoints beside it are untouched, and any of them serves as a model. ` +
      'Put back a copy of it, or salvage it with the .recover command of sqlite3.',
  );

export function explainFailure(file: string, error: unknown): unknown {
  const code = codeOf(error) ?? '';
  if (/^SQLITE_(CORRUPT|NOTADB)/.test(code)) return damagedDatabase(file, messageOf(error));
  if (code.startsWith('SQLITE_BUSY'))
    return new RunError(`Another program has kept ${file} locked for ${BUSY_PATIENCE_MS / 1000} s. Close it first.`);
  return isUnwritable(error) ? new DiskError(file, error) : error;
}
