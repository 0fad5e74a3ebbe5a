// A finished run that is lengthened can become the finished run again, until it reaches its new end. The steps that it
// had added by then are set aside, and the next lengthening takes them back.
import { existsSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { FRESH_OPTIMIZER, RATE_KEYS } from '../recipe/change-keys.js';
import type { Change } from '../recipe/change-keys.js';
import { changesBetween, withChanges, withoutChanges } from '../recipe/changes.js';
import { stagesOf } from '../recipe/schema.js';
import type { Recipe } from '../recipe/schema.js';
import { listCheckpoints } from './checkpoints.js';
import { changedInputs } from './inputs.js';
import { needsOf, whoNeeds } from './needs.js';
import { dropOptimizers, removeUnneeded, surplusOf } from './prune.js';
import { rewriteRun, setInputs, setStatus, setWeights } from './runs.js';
import type { Finish, Run, SetAside } from './runs.js';
import { STEP_TABLES } from './schema.js';
import { settle } from './settle.js';
import { dropStepsAfter, lastStep } from './steps.js';
import type { Store } from './store.js';

const ASIDE = '.aside';
// No stage can have this name.
const ASIDE_STAGE = '(set aside)';

const checkpointsAside = ({ folder }: Run): string[] =>
  readdirSync(folder)
    .filter((name) => name.endsWith(ASIDE) && /^step-\d+$/.test(name.slice(0, -ASIDE.length)))
    .map((name) => join(folder, name));

/** In a transaction. */
function moveRows(store: Store, run: Run, from: string, to: string, after: number): void {
  store.sql('PRAGMA defer_foreign_keys = ON').run();
  for (const table of [...STEP_TABLES, 'rescored_rollouts'])
    store.sql(`UPDATE ${table} SET stage = ? WHERE run_id = ? AND stage = ? AND step > ?`).run(to, run.id, from, after);
}

function discardAside(store: Store, run: Run): void {
  for (const folder of checkpointsAside(run)) rmSync(folder, { recursive: true });
  dropStepsAfter(store, run, ASIDE_STAGE, 0);
}

/** Undefined where the last checkpoint is gone, since the run then goes on from an earlier one. */
function finishOf(store: Store, run: Run): Finish | undefined {
  const { status, folder, recipe, weightsSha256, inputs } = run;
  if (status !== 'finished') return run.finish;
  const steps = lastStep(store, run);
  const isWhole = weightsSha256 !== null && listCheckpoints(folder).at(-1)?.step === steps;
  return isWhole ? { steps, changes: recipe.changes?.length ?? 0, weightsSha256, inputs } : undefined;
}

/**
 * Steps that were set aside count unless the run is to be shorter than they were meant for, or they had other inputs or
 * another learning rate, which may be why they failed.
 */
function takesBack(run: Run, wanted: Recipe, inputs: Run['inputs']): boolean {
  const { status, setAside: aside, recipe } = run;
  if (status !== 'finished' || !aside || checkpointsAside(run).length === 0) return false;
  const { steps, schedule } = wanted.train;
  const isShapedAlike =
    steps >= aside.steps || (steps >= aside.saved && schedule === 'constant' && recipe.controllers.length === 0);
  const differences = changesBetween(withChanges(recipe, aside.changes), wanted, aside.saved);
  const hadInputs = (these: Run['inputs']): boolean =>
    changedInputs(stagesOf(recipe), aside.inputs, these).length === 0;
  return (
    isShapedAlike &&
    !differences.some(({ key }) => RATE_KEYS.includes(key)) &&
    (hadInputs(run.inputs) || hadInputs(inputs))
  );
}

/** Puts on record that a run goes on, with `changes` from its latest checkpoint. */
export function beginAgain(store: Store, run: Run, changes: readonly Change[], inputs: Run['inputs']): void {
  const finish = finishOf(store, run);
  let recipe = withChanges(run.recipe, changes);
  const goesOn = finish !== undefined && takesBack(run, recipe, inputs);
  if (goesOn) {
    const { changes: made, saved: step } = run.setAside!;
    const asItWent = withChanges(run.recipe, made);
    const reset = changes.filter(({ key }) => key === FRESH_OPTIMIZER && !made.some((one) => one.key === key));
    recipe = withChanges(asItWent, [
      ...changesBetween(asItWent, recipe, step),
      ...reset.map((one) => ({ ...one, step })),
    ]);
  }
  if (!goesOn) discardAside(store, run);
  store.transaction(() => {
    settle(store, [run]);
    if (goesOn) {
      moveRows(store, run, ASIDE_STAGE, run.recipe.name, 0);
      const attach = store.sql(
        'INSERT OR IGNORE INTO run_evaluations SELECT ?, ?, id FROM evaluations WHERE id = ? AND weights_sha256 = ?',
      );
      for (const { step, id, weights } of run.setAside!.evaluations) attach.run(run.id, step, id, weights);
    }
    rewriteRun(store, { ...run, recipe, finish, setAside: undefined });
    setInputs(store, run, inputs);
    setStatus(store, run, 'running');
  });
  // As in training, rows are on the disk before their checkpoints.
  if (goesOn) store.flush();
  for (const folder of checkpointsAside(run).sort()) renameSync(folder, folder.slice(0, -ASIDE.length));
}

/** Makes it the finished run again, unless another run stands on one of its later checkpoints. Returns which does. */
export function restoreFinish(store: Store, run: Run): string | undefined {
  const { steps, changes: count, weightsSha256, inputs } = run.finish!;
  const [recipe, changes] = [withoutChanges(run.recipe, count), run.recipe.changes?.slice(count) ?? []];
  const later = listCheckpoints(run.folder).filter(({ step }) => step > steps);
  const needs = needsOf(store, [run.folder]);
  const user = later.map(({ folder }) => whoNeeds(needs, folder)).find(Boolean);
  if (user) return user;
  const saved = later.at(-1)?.step ?? steps;
  discardAside(store, run);
  try {
    store.transaction(() => {
      settle(store, [run]);
      dropStepsAfter(store, run, run.recipe.name, saved);
      const evaluations = store
        .sql<SetAside['evaluations'][number]>(
          `SELECT step, id, weights_sha256 AS weights FROM run_evaluations JOIN evaluations ON id = evaluation_id
           WHERE run_id = ? AND step > ? ORDER BY run_evaluations.rowid`,
        )
        .all(run.id, steps);
      moveRows(store, run, run.recipe.name, ASIDE_STAGE, steps);
      dropStepsAfter(store, run, run.recipe.name, steps);
      const setAside =
        later.length > 0
          ? { steps: run.recipe.train.steps, saved, changes, inputs: run.inputs, evaluations }
          : undefined;
      rewriteRun(store, { ...run, recipe, finish: undefined, setAside });
      setInputs(store, run, inputs);
      setWeights(store, run, weightsSha256);
      setStatus(store, run, 'finished');
      for (const { folder } of later) renameSync(folder, folder + ASIDE);
    });
  } catch (error) {
    for (const { folder } of later) if (existsSync(folder + ASIDE)) renameSync(folder + ASIDE, folder);
    throw error;
  }
  return undefined;
}

/** It has reached its new end, and no longer needs the checkpoints of its old one. */
export function endLengthening(store: Store, run: Run): void {
  store.transaction(() => {
    rewriteRun(store, { ...run, finish: undefined });
    setStatus(store, run, 'finished');
  });
  removeUnneeded(store, surplusOf(store, run));
  dropOptimizers(run.folder, run.recipe.train.keep_optimizers);
}
