// Deleting a run's old checkpoints. Those that another run stands on stay.
import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { retractFolder } from '../util/publish.js';
import { bestStep } from './best.js';
import { listCheckpoints, optimizerFiles } from './checkpoints.js';
import { readEvaluations } from './evaluations.js';
import { needsOf, whoNeeds } from './needs.js';
import type { Run } from './runs.js';
import type { Store } from './store.js';

const allBut = (folder: string, keep: number, best?: number): string[] =>
  listCheckpoints(folder)
    .slice(0, -keep)
    .flatMap((old) => (old.step === best ? [] : old.folder));

/** Of a run at rest: the checkpoints that its recipe does not ask to keep. */
export function surplusOf(store: Store, run: Run): string[] {
  const { name, train, eval: evaluation } = run.recipe;
  const steps = listCheckpoints(run.folder).map(({ step }) => step);
  const best = bestStep(readEvaluations(store, run), steps, run.inputs[name]?.validation);
  return allBut(run.folder, train.keep_checkpoints, evaluation.keep_best === false ? undefined : best);
}

export function removeUnneeded(store: Store, folders: readonly string[]): void {
  const needs = folders.length > 0 ? needsOf(store, folders) : [];
  for (const folder of folders) if (!whoNeeds(needs, folder)) retractFolder(folder);
}

/** Leaves the last `keep`, and the one of the step `best`. Call it only once the latest is safely on the disk. */
export function pruneCheckpoints(store: Store, folder: string, keep: number, best?: number): void {
  removeUnneeded(store, allBut(folder, keep, best));
  for (const name of existsSync(folder) ? readdirSync(folder) : []) {
    if (/^step-\d+\.incomplete$/.test(name)) rmSync(join(folder, name), { recursive: true });
  }
}

/**
 * Leaves the optimizer's state to the last `keep`, and to the step `finish`, which may become the latest again. Call it
 * only once the latest is safely on the disk.
 */
export function dropOptimizers(folder: string, keep = 1, finish = 0): void {
  const checkpoints = listCheckpoints(folder);
  const kept = [checkpoints, checkpoints.filter(({ step }) => step <= finish)].flatMap((some) => some.slice(-keep));
  for (const old of checkpoints.filter((one) => !kept.includes(one)))
    for (const file of optimizerFiles(old)) rmSync(file, { force: true });
}

/** The checkpoints of its earlier stages, once they have all finished. */
export function removeStages(store: Store, run: Run): void {
  const folder = join(run.folder, 'stages');
  if (existsSync(folder)) removeUnneeded(store, [folder]);
}
