import { copyFileSync, existsSync, mkdirSync, readdirSync, renameSync, rmSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type Database from 'better-sqlite3';
import { DiskError, isUnwritable } from '../util/disk.js';
import { codeOf, messageOf, RunError } from '../util/errors.js';
import { flush } from '../util/publish.js';
import { secretMask } from '../util/secrets.js';
import { damagedDatabase, explainFailure, isDatabaseError, openCopy, openDatabase } from './database.js';

export const LOCK_FILE = 'lock';
export const DATABASE_FILE = 'rlr.db';

export interface StoreOptions {
  /** The folder of rlr.db and the runs' checkpoints. By default RLR_STORE, or else ./runs. */
  store?: string;
  /**
   * For a folder on a network file system: SQLite works on this file instead, and rlr.db is only ever replaced whole,
   * before each checkpoint. One process may use the store at a time.
   */
  workingCopy?: string;
}

/** A prepared statement. The library's own type for it would make every user of rlr's types install the library's. */
export interface Query<Row> {
  run(...values: unknown[]): { changes: number; lastInsertRowid: number | bigint };
  get(...values: unknown[]): Row | undefined;
  all(...values: unknown[]): Row[];
  iterate(...values: unknown[]): IterableIterator<Row>;
  /** Makes each row its first column. */
  pluck(): this;
}

/** An open rlr.db. The other files of this folder hold its queries. */
export class Store {
  readonly folder: string;
  private readonly file: string;
  private readonly workingCopy: string | undefined;
  private readonly database: Database.Database;
  private readonly statements = new Map<string, Database.Statement>();
  /** Of the transaction under way, as making one costs more than writing a row. */
  private mask?: (text: string) => string;
  /** Where a copy is being read, and why the store itself would not open. */
  private copy?: { folder: string; cause: unknown };

  /** To `read` a store that does not exist is to find it empty: nothing is created. */
  constructor({ store, workingCopy }: StoreOptions, purpose: 'read' | 'write') {
    this.folder = resolve(store ?? (process.env.RLR_STORE || 'runs'));
    this.file = join(this.folder, DATABASE_FILE);
    this.workingCopy = workingCopy;
    try {
      this.refuseEmptied();
      if (purpose === 'write') mkdirSync(this.folder, { recursive: true });
      this.database = purpose === 'write' ? openDatabase(workingCopy ?? this.file, this.file) : this.openToRead();
    } catch (error) {
      const explained = explainFailure(this.file, error);
      if (explained !== error || !codeOf(error)) throw explained;
      throw new RunError(`Could not open the store ${this.file}: ${messageOf(error)}`);
    }
  }

  /** To SQLite, an empty file is a new database. It is measured again, since the store may be new just now. */
  private refuseEmptied(): void {
    const { file, folder } = this;
    const isEmpty = (): boolean => existsSync(file) && statSync(file).size === 0;
    if (isEmpty() && readdirSync(folder).some((name) => existsSync(join(folder, name, LOCK_FILE))) && isEmpty())
      throw damagedDatabase(file, 'it is empty');
  }

  private openToRead(): Database.Database {
    const { file, workingCopy } = this;
    if (workingCopy !== undefined) return openDatabase(workingCopy, file);
    if (!existsSync(file)) return openDatabase(':memory:');
    try {
      return openDatabase(file);
    } catch (cause) {
      if (!isUnwritable(cause)) throw cause;
      const copy = openCopy(file);
      this.copy = { folder: copy.folder, cause };
      return copy.database;
    }
  }

  /** Values only ever reach SQL as bound parameters. */
  sql<Row = unknown>(text: string): Query<Row> {
    if (!this.statements.has(text)) this.statements.set(text, this.prepare(text));
    return this.statements.get(text) as Query<Row>;
  }

  /** No secret gets into a row. Runs, rescores and evaluations hold names and paths, and recipes that `withoutSecrets` made. */
  private prepare(text: string): Database.Statement {
    const statement = this.database.prepare(text);
    if (!/^\s*(INSERT( OR \w+)? INTO|UPDATE) (?!(main\.)?(runs|rescores|evaluations)\b)/.test(text)) return statement;
    const run = statement.run.bind(statement);
    statement.run = (...values) => {
      const mask = this.mask ?? secretMask();
      const safe = (value: unknown): unknown => (typeof value === 'string' ? mask(value) : value);
      const named = (row: object) =>
        Object.fromEntries(Object.entries(row).map(([name, value]) => [name, safe(value)]));
      return run(...values.map((value) => (value?.constructor === Object ? named(value) : safe(value))));
    };
    return statement;
  }

  /** Lets SQL call `test` by `name`, which costs far less than fetching each row. It must not use the store. */
  definePredicate(name: string, test: (...values: never[]) => 0 | 1): void {
    this.database.function(name, { varargs: true, directOnly: true }, test as (...values: unknown[]) => number);
  }

  transaction<T>(work: () => T): T {
    this.mask = secretMask();
    try {
      return this.database.transaction(work).immediate();
    } finally {
      this.mask = undefined;
    }
  }

  /** Puts every row so far on the disk, so that a power cut cannot leave a checkpoint ahead of its steps. */
  flush(): void {
    if (this.workingCopy !== undefined) return this.replaceFile(`${this.workingCopy}.compact`);
    // SQLite syncs the log only when it moves it into the database, which any reader can put off.
    if (existsSync(`${this.file}-wal`)) flush(`${this.file}-wal`);
  }

  private replaceFile(compact: string): void {
    const draft = `${this.file}.incomplete`;
    try {
      this.sql('VACUUM INTO ?').run(compact);
      copyFileSync(compact, draft);
      flush(draft);
      renameSync(draft, this.file);
      flush(this.folder);
    } catch (error) {
      rmSync(draft, { force: true });
      throw codeOf(error) ? new DiskError(isDatabaseError(error) ? compact : this.file, error) : error;
    } finally {
      rmSync(compact, { force: true });
    }
  }

  /** Gives an error of the database a message that names the file and the cause. Others pass unchanged. */
  explain(error: unknown): unknown {
    if (!isDatabaseError(error)) return error;
    return explainFailure(this.file, this.copy && isUnwritable(error) ? this.copy.cause : error);
  }

  close(): void {
    this.database.close();
    if (this.copy) rmSync(this.copy.folder, { recursive: true, force: true });
  }
}

export async function withStore<T>(
  options: StoreOptions,
  purpose: 'read' | 'write',
  use: (store: Store) => T | Promise<T>,
): Promise<T> {
  const store = new Store(options, purpose);
  try {
    return await use(store);
  } catch (error) {
    throw store.explain(error);
  } finally {
    store.close();
  }
}
