// `rlr rm`: deletes what rlr wrote for a run, and leaves whatever else lies in its folder.
import { existsSync, lstatSync, readdirSync, rmdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { DiskError } from '../util/disk.js';
import { codeOf, UserError } from '../util/errors.js';
import type { Lock } from '../util/lock.js';
import { retractFolder } from '../util/publish.js';
import { listCheckpoints } from './checkpoints.js';
import { isOwn, readEvaluations, reopening, retireEvaluationIds, withCompletions } from './evaluations.js';
import { needsOf, releaseNeeds, whoNeeds } from './needs.js';
import { checkRunName, findRun, listRuns, lockRun, requireRun, setStatus } from './runs.js';
import type { Run } from './runs.js';
import { LOCK_FILE, withStore } from './store.js';
import type { Store, StoreOptions } from './store.js';

const ROWS_AT_ONCE = 5000;

export interface RemoveOptions extends StoreOptions {
  runs: readonly string[];
  /** Remove a run although another one stands on it. */
  force?: boolean;
}

export interface RemoveResult {
  removed: string[];
  /** What lay in their folders but was not rlr's to delete. */
  left: string[];
}

function chooseRuns(store: Store, { runs: names, force }: RemoveOptions): Run[] {
  const all = listRuns(store);
  const runs = [...new Set(names)].map((name) => {
    const members = all.filter(({ group }) => group === name).map((member) => member.name);
    if (members.length > 0 && !findRun(store, name))
      throw new UserError(`"${name}" is a group. Name the runs to remove: rlr rm ${members.join(' ')}`);
    const run = requireRun(store, name);
    // The name is about to be a path, and a store may come from anyone.
    checkRunName(run.name);
    return run;
  });
  const needs = force
    ? []
    : needsOf(
        store,
        runs.map(({ folder }) => folder),
        runs,
      );
  for (const { name, folder } of runs) {
    const user = [folder, ...listCheckpoints(folder).map((one) => one.folder)]
      .map((one) => whoNeeds(needs, one))
      .find(Boolean);
    if (user) throw new UserError(`${user} reads files of "${name}". Remove it too, or go on with --force.`);
  }
  return runs;
}

function removeCheckpoints({ folder }: Run): void {
  try {
    for (const checkpoint of listCheckpoints(folder)) retractFolder(checkpoint.folder);
    for (const name of readdirSync(folder).filter((name) =>
      /^(stages(\.incomplete)?|needed|step-\d+\.(incomplete|aside))$/.test(name),
    ))
      rmSync(join(folder, name), { recursive: true });
  } catch (error) {
    throw codeOf(error) ? new DiskError(folder, error) : error;
  }
}

/** Those that no run and no model has, with the scores that comparisons gave their completions by other rewards. */
function removeUnshared(store: Store, evaluations: readonly number[]): void {
  const unshared = ['run_evaluations', 'model_evaluations']
    .map((table) => `NOT EXISTS (SELECT 1 FROM ${table} WHERE evaluation_id = evaluations.id)`)
    .join(' AND ');
  retireEvaluationIds(store);
  const remove = store.sql(`DELETE FROM evaluations WHERE id = ? AND ${unshared}`);
  const removeScores = store.sql(`DELETE FROM evaluations WHERE id = ? AND summary IS NULL AND ${unshared}`);
  for (const id of evaluations.filter((one) => store.sql('SELECT 1 FROM evaluations WHERE id = ?').get(one))) {
    const alike = withCompletions(store, reopening(store, id, '').key);
    if (remove.run(id).changes > 0) for (const other of alike) removeScores.run(other.id);
  }
}

/** In small transactions, so that live runs can write between them and the log stays small. */
function removeRows(store: Store, run: Run): void {
  setStatus(store, run, 'failed', `It was partly removed. Finish with: rlr rm ${run.name}`);
  for (const table of ['rollouts', 'prompts']) {
    const some = `SELECT rowid FROM ${table} WHERE run_id = ? LIMIT ${ROWS_AT_ONCE}`;
    while (store.sql(`DELETE FROM ${table} WHERE rowid IN (${some})`).run(run.id).changes > 0);
  }
  store.transaction(() => {
    // Step 0 is an evaluation of the starting model, which is not the run's own.
    const own = store.sql<number>('SELECT evaluation_id FROM run_evaluations WHERE run_id = ? AND step > 0');
    const evaluations = [...own.pluck().all(run.id), ...(run.setAside?.evaluations ?? []).map(({ id }) => id)];
    store.sql('DELETE FROM runs WHERE id = ?').run(run.id);
    for (const { name } of run.recipe.stages)
      store.sql('DELETE FROM model_evaluations WHERE name = ?').run(`${run.name}@${name}`);
    removeUnshared(store, [...new Set(evaluations)]);
  });
}

/** Returns what it had to leave. */
function removeFolder({ folder }: Run): string[] {
  rmSync(join(folder, LOCK_FILE), { force: true });
  if (!existsSync(folder)) return [];
  const left = readdirSync(folder).map((name) => join(folder, name));
  if (left.length > 0) return left;
  if (lstatSync(folder).isSymbolicLink()) rmSync(folder);
  else rmdirSync(folder);
  return [];
}

export interface RemoveTrialsOptions extends StoreOptions {
  /** All their trials go. */
  runs?: readonly string[];
  /** The ids of single trials, or of evaluations of models. */
  evaluations?: readonly number[];
}

/** If any is unknown or a run's own, none is removed. Returns their ids. */
export function removeTrials(options: RemoveTrialsOptions): Promise<{ removed_evaluations: number[] }> {
  return withStore(options, 'read', (store) => {
    const { runs: names = [], evaluations: ids = [] } = options;
    const chosen = names.map((name) => requireRun(store, name).id);
    const all = listRuns(store).flatMap((run) => readEvaluations(store, run, true).map((one) => ({ ...one, run })));
    for (const id of ids) {
      if (!store.sql('SELECT 1 FROM evaluations WHERE id = ?').get(id))
        throw new UserError(`no evaluation has the id ${id}. \`rlr show <run>\` lists a run's trials.`);
      const uses = all.filter((one) => one.id === id);
      const isNamed = store.sql('SELECT 1 FROM model_evaluations WHERE evaluation_id = ?').get(id);
      if (uses.length > 0 && uses.every(isOwn) && !isNamed)
        throw new UserError(`the evaluation ${id} is one of ${uses[0]!.run.name}'s own, and goes only with that run.`);
    }
    const trials = all.filter(({ id, run, trial }) => trial && (ids.includes(id) || chosen.includes(run.id)));
    const removed = [...new Set([...ids, ...trials.map(({ id }) => id)])];
    if (removed.length === 0) return { removed_evaluations: [] };
    store.transaction(() => {
      for (const { run, id } of trials)
        for (const table of ['run_evaluations', 'trials'])
          store.sql(`DELETE FROM ${table} WHERE run_id = ? AND evaluation_id = ?`).run(run.id, id);
      for (const id of ids) store.sql('DELETE FROM model_evaluations WHERE evaluation_id = ?').run(id);
      removeUnshared(store, removed);
    });
    return { removed_evaluations: removed };
  });
}

/** If any of the runs is unknown, alive or needed, none is removed. */
export async function removeRuns(options: RemoveOptions): Promise<RemoveResult> {
  const runs = await withStore(options, 'read', (store) => chooseRuns(store, options));
  const locks: Lock[] = [];
  try {
    for (const run of runs) locks.push(lockRun(run));
    // Files go first: on a full disk, that makes the room that the database needs to delete anything.

    runs.forEach(removeCheckpoints);
    await withStore(options, 'read', (store) => {
      for (const run of runs) releaseNeeds(store, run);
      for (const run of runs) removeRows(store, run);
    });
    return { removed: runs.map(({ name }) => name), left: runs.flatMap(removeFolder) };
  } finally {
    for (const lock of locks) lock.release();
  }
}
