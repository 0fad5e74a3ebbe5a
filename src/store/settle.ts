// Puts a move on record before anything is stored under the new paths, so that the next move is followed too.
import { existsSync } from 'node:fs';
import { locationOf } from './places.js';
import { requireRun, rewriteRun } from './runs.js';
import type { Run } from './runs.js';
import type { Store } from './store.js';

const settled = new WeakSet<Store>();

/** Runs share evaluations, so a name is relocated from what it was before any run's turn. */
export function renameBenches(store: Store, runs: readonly Run[]): void {
  const attached = store.sql<{ id: number; bench: string }>(
    `SELECT id, bench FROM evaluations JOIN run_evaluations ON id = evaluation_id WHERE run_id = ? AND bench LIKE '/%'`,
  );
  const renames = runs.flatMap((run) => attached.all(run.id).map((row) => ({ ...row, now: run.relocate(row.bench) })));
  const rename = store.sql(
    `UPDATE evaluations SET bench = @now, summary = json_set(summary, '$.bench', @now) WHERE id = @id`,
  );
  const rekey = store.sql('UPDATE OR IGNORE evaluations SET key = replace(key, @bench, @now) WHERE id = @id');
  for (const row of renames.filter(({ bench, now }) => now !== bench)) {
    rename.run(row);
    rekey.run(row);
  }
}

/** Covers every run that has a place on record, and `unplaced` even if they have none. */
export function settle(store: Store, unplaced: readonly Run[] = []): void {
  if (settled.has(store) && unplaced.length === 0) return;
  const places = store.sql<{ name: string; store: string; project: string }>(
    `SELECT name, environment ->> '$.place.store' AS store, environment ->> '$.place.project' AS project
     FROM runs WHERE store IS NOT NULL`,
  );
  const location = locationOf(store);
  store.transaction(() => {
    const moved = places.all().filter((place) => place.store !== location || !existsSync(place.project));
    const runs = [...new Set([...moved, ...unplaced].map(({ name }) => name))].map((name) => requireRun(store, name));
    renameBenches(store, runs);
    for (const one of runs) rewriteRun(store, one);
  });
  settled.add(store);
}
