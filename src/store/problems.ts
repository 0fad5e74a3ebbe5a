// Which problems a run trained on and which it held out, as the keys of data/identity.ts.
import { createHash } from 'node:crypto';
import { copyKeysOf, keysOf, traitsOf } from '../data/identity.js';
import { ORIGIN } from '../data/types.js';
import type { Problem } from '../data/types.js';
import type { Run } from './runs.js';
import type { Store } from './store.js';

/** `inherited` is what its earlier stages could draw from, and what the models that it names were trained on. */
type Role = 'held out' | 'inherited';

const toBlob = (keys: Iterable<number>): Buffer => Buffer.from(Float64Array.from(keys).sort().buffer);
// A blob's bytes may not be aligned.
const fromBlob = (blob: Buffer): Float64Array => new Float64Array(Uint8Array.from(blob).buffer);

/** A record only grows, so that nothing which was once true of a run is lost when its files change. */
export function addProblems(store: Store, run: Run, role: Role, keys: Iterable<number>): void {
  const blob = toBlob(keys);
  const sha256 = createHash('sha256').update(blob).digest('hex');
  store.sql('INSERT OR IGNORE INTO run_problems VALUES (?, ?, ?, ?)').run(run.id, role, sha256, blob);
}

/** Empty for a run of version 0.2.0. */
export function readProblems(store: Store, run: Run, role: Role): Float64Array[] {
  const query = store.sql<Buffer>('SELECT problems FROM run_problems WHERE run_id = ? AND role = ?');
  return query.pluck().all(run.id, role).map(fromBlob);
}

export function recordTrained(store: Store, run: Run, step: number, problems: readonly Problem[]): void {
  const keys = new Set(problems.flatMap((problem) => keysOf(problem)));
  store.sql('INSERT INTO trained VALUES (?, ?, ?, ?)').run(run.id, run.recipe.name, step, toBlob(keys));
}

const OWN = 'run_id = @run AND stage = @stage AND step <= @step';
const readOwn = <T>(store: Store, run: Run, step: number, query: string): T[] =>
  store.sql<T>(query).pluck().all({ run: run.id, stage: run.recipe.name, step });

/** The problems that the last stage rolled out up to a step. `unkeyed` takes only the steps of version 0.2.0. */
export function readAsked(store: Store, run: Run, step: number, unkeyed = false): Problem[] {
  const only = unkeyed ? `AND step NOT IN (SELECT step FROM trained WHERE ${OWN})` : '';
  const problems = readOwn<string>(store, run, step, `SELECT DISTINCT problem FROM prompts WHERE ${OWN} ${only}`).map(
    (text) => JSON.parse(text) as Problem,
  );
  const traits = traitsOf(problems);
  return problems.map((one) => ({ ...one, [ORIGIN]: { row: one.columns, question: one.prompt, traits } }));
}

/** Of the last stage, up to a step. Steps of version 0.2.0 have only their prompts on record. */
export function readTrained(store: Store, run: Run, step: number): Float64Array[] {
  return [
    ...readOwn<Buffer>(store, run, step, `SELECT problems FROM trained WHERE ${OWN}`).map(fromBlob),
    Float64Array.from(readAsked(store, run, step, true).flatMap((problem) => keysOf(problem))),
  ];
}

/** A row of a bench: the key of its copies, and then its own keys. */
export type RowKeys = [copy: number, ...keys: number[]];

export const rowKeysOf = (problems: readonly Problem[]): RowKeys[] =>
  copyKeysOf(problems).map((copy, at) => [copy, ...keysOf(problems[at]!)]);

export function recordRows(store: Store, evaluation: number, problems: readonly Problem[]): void {
  const rows = JSON.stringify(rowKeysOf(problems));
  store.sql('UPDATE evaluations SET problems = ? WHERE id = ? AND problems IS NULL').run(rows, evaluation);
}

/** Undefined for an evaluation of version 0.2.0. */
export function readRowKeys(store: Store, evaluation: number): RowKeys[] | undefined {
  const rows = store.sql<string | null>('SELECT problems FROM evaluations WHERE id = ?').pluck().get(evaluation);
  return rows ? (JSON.parse(rows) as RowKeys[]) : undefined;
}

/** The run that had these weights, and the step at which it did. */
export function findWeights(store: Store, sha256: string): { name: string; step: number | null } | undefined {
  return store
    .sql<{ name: string; step: number | null }>(
      `SELECT name, step FROM runs JOIN run_evaluations ON run_id = runs.id JOIN evaluations ON evaluations.id = evaluation_id
       WHERE evaluations.weights_sha256 = @sha256 AND step > 0
       UNION ALL SELECT name, NULL FROM runs WHERE weights_sha256 = @sha256`,
    )
    .get({ sha256 });
}
