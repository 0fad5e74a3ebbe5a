// Copies rows from the database that is attached as `source`. Columns come from the schema, so a new one needs nothing
// here. A new table does: test/store/import/import.test.js fails until it is copied.
import { STEP_TABLES } from '../schema.js';
import type { Store } from '../store.js';

type Values = Record<string, unknown>;

/** A run's id in each store. */
export interface RunIds {
  from: number;
  to: number;
}

function columnsOf(store: Store, table: string): string[] {
  return store.sql<string>(`SELECT name FROM pragma_table_info(?, 'main')`).pluck().all(table);
}

const quoted = (columns: string[], replaced: Values = {}): string =>
  columns.map((column) => (column in replaced ? `@${column}` : `"${column}"`)).join();

/** Adds the rows that match `where` and are missing. `replaced` gives columns other values; a null id is a new one. */
function copyRows(store: Store, table: string, replaced: Values, where: string, ...values: unknown[]) {
  const columns = columnsOf(store, table);
  return store
    .sql(
      `INSERT INTO main.${table} (${quoted(columns)})
       SELECT ${quoted(columns, replaced)} FROM source.${table} WHERE ${where} ORDER BY rowid ON CONFLICT DO NOTHING`,
    )
    .run(...values, replaced);
}

export function copyMemo(store: Store): void {
  copyRows(store, 'memo', {}, 'true');
}

/** Returns its id here. Equal keys mean equal weights and settings, so a complete one stands and is never mixed. */
export function copyEvaluation(store: Store, from: number): number {
  copyRows(store, 'evaluations', { id: null }, 'id = ? AND key NOT IN (SELECT key FROM main.evaluations)', from);
  const { id, ours, theirs, hasSamples } = store
    .sql<{ id: number; ours: string | null; theirs: string | null; hasSamples: number }>(
      `SELECT here.id, here.summary AS ours, there.summary AS theirs,
       EXISTS (SELECT 1 FROM main.eval_samples WHERE evaluation_id = here.id) AS hasSamples
       FROM source.evaluations AS there JOIN main.evaluations AS here USING (key) WHERE there.id = ?`,
    )
    .get(from)!;
  copyRows(store, 'model_evaluations', { evaluation_id: id }, 'evaluation_id = ?', from);
  if (ours !== null && hasSamples) return id;
  if (theirs !== null) {
    store.sql('DELETE FROM main.eval_samples WHERE evaluation_id = ?').run(id);
    store.sql('UPDATE main.evaluations SET summary = ? WHERE id = ?').run(theirs, id);
  }
  copyRows(store, 'eval_samples', { evaluation_id: id }, 'evaluation_id = ?', from);
  return id;
}

export const sourceEvaluations = (store: Store): number[] =>
  store.sql<number>('SELECT id FROM source.evaluations ORDER BY id').pluck().all();

/** Returns its id here. Until `updateRun` says otherwise, it is interrupted and has no weights. */
export function insertRun(store: Store, from: number, name: string, group: string | null): number | undefined {
  const replaced = { id: null, name, group_name: group, status: 'interrupted', error: null, weights_sha256: null };
  const { changes, lastInsertRowid } = copyRows(store, 'runs', replaced, 'id = ?', from);
  return changes > 0 ? Number(lastInsertRowid) : undefined;
}

/** Takes every column but the run's id and names, and those that are `replaced`. */
export function updateRun(store: Store, { from, to }: RunIds, replaced: Values): void {
  const columns = columnsOf(store, 'runs').filter((column) => !['id', 'name', 'group_name'].includes(column));
  const theirs = `SELECT ${quoted(columns, replaced)} FROM source.runs WHERE id = ?`;
  store.sql(`UPDATE main.runs SET (${quoted(columns)}) = (${theirs}) WHERE id = ?`).run(from, to, replaced);
}

export function copyStepsAfter(store: Store, { from, to }: RunIds, stage: string, step: number): void {
  for (const table of STEP_TABLES)
    copyRows(store, table, { run_id: to }, 'run_id = ? AND stage = ? AND step > ?', from, stage, step);
}

/** Its problems, and what was learnt of it afterwards: evaluations and rescorings, up to `lastStep` of its last stage. */
export function copyFindings(store: Store, { from, to }: RunIds, lastStep: number): void {
  copyRows(store, 'run_problems', { run_id: to }, 'run_id = ?', from);
  const attached = store.sql<{ row: number; id: number }>(
    'SELECT rowid AS row, evaluation_id AS id FROM source.run_evaluations WHERE run_id = ? AND step <= ? ORDER BY rowid',
  );
  for (const { row, id } of attached.all(from, lastStep)) {
    const here = { run_id: to, evaluation_id: copyEvaluation(store, id) };
    if (copyRows(store, 'run_evaluations', here, 'rowid = ?', row).changes > 0)
      copyRows(store, 'trials', here, 'run_id = ? AND evaluation_id = ?', from, id);
  }

  const rescores = store.sql<{ id: number; twin: number | null }>(
    `SELECT id, (SELECT id FROM main.rescores WHERE run_id = ? AND (created_at, rewards, mixer) =
     (there.created_at, there.rewards, there.mixer)) AS twin FROM source.rescores AS there WHERE run_id = ? ORDER BY id`,
  );
  for (const { id, twin } of rescores.all(to, from)) {
    const here = twin ?? copyRows(store, 'rescores', { id: null, run_id: to }, 'id = ?', id).lastInsertRowid;
    const where = 'run_id = ? AND rescore_id = ? AND step <= ?';
    copyRows(store, 'rescored_rollouts', { run_id: to, rescore_id: here }, where, from, id, lastStep);
  }
}
