// Runs as `--json` and the library show them.
import { basename } from 'node:path';
import type { Change } from '../recipe/change-keys.js';
import { bestStep } from './best.js';
import { listCheckpoints } from './checkpoints.js';
import { isOwn, readEvaluations } from './evaluations.js';
import type { EvalSettings, EvalSummary } from './evaluations.js';
import { stopOf } from './patience.js';
import type { EarlyStop } from './patience.js';
import { latestResult } from './headline.js';
import type { LatestResult } from './headline.js';
import { listRuns } from './runs.js';
import type { Run, RunStatus } from './runs.js';
import { lastStep, readSteps } from './steps.js';
import type { StepRecord } from './steps.js';
import { withStore } from './store.js';
import type { Store, StoreOptions } from './store.js';

export interface RunSummary {
  run: string;
  group: string | null;
  status: RunStatus;
  error: string | null;
  weights_sha256: string | null;
  /** The folder of the latest checkpoint. */
  checkpoint: string | null;
  /** Of the start and the steps that have checkpoints, the one that did best on validation. */
  best_step: number | null;
  /** Its folder. Step 0 has none. */
  best_checkpoint: string | null;
  /** What `rlr resume` changed, oldest first. */
  changes: Change[];
  /** Null unless `train.patience` ended it. */
  stopped: EarlyStop | null;
  /** Of the last stage. */
  steps: StepRecord[];
  /** A result is `outdated` if its bench has been edited since. A `trial` is not the run's own, and `rlr rm` takes its `id`. */
  evals: (EvalSummary & { step: number; settings: EvalSettings; outdated?: true; trial?: true; id?: number })[];
}

/** With the latest of its own evaluations. */
export interface RunListing extends LatestResult {
  run: string;
  group: string | null;
  status: RunStatus;
  step: number;
  total_steps: number;
  created_at: string;
}

export function summariseRun(
  store: Store,
  run: Run,
  evaluations = readEvaluations(store, run),
  steps = readSteps(store, run),
): RunSummary {
  const checkpoints = listCheckpoints(run.folder);
  const best = bestStep(
    evaluations,
    checkpoints.map(({ step }) => step),
    run.inputs[run.recipe.name]?.validation,
  );
  return {
    run: run.name,
    group: run.group,
    status: run.status,
    error: run.error,
    weights_sha256: run.weightsSha256,
    checkpoint: checkpoints.at(-1)?.folder ?? null,
    best_step: best ?? null,
    best_checkpoint: checkpoints.find(({ step }) => step === best)?.folder ?? null,
    changes: run.recipe.changes ?? [],
    stopped: stopOf(run, evaluations, lastStep(store, run)),
    steps,
    evals: evaluations.map(({ step, summary, settings, trial, id }) => ({
      step,
      ...summary,
      settings,
      ...(trial && { trial, id }),
    })),
  };
}

/** Every run of a store, oldest first. */
export function runs(options: StoreOptions = {}): Promise<{ runs: RunListing[] }> {
  return withStore(options, 'read', (store) => ({
    runs: listRuns(store).map((run) => ({
      run: run.name,
      group: run.group,
      status: run.status,
      step: lastStep(store, run),
      total_steps: run.recipe.train.steps,
      created_at: run.createdAt,
      ...latestResult(readEvaluations(store, run).findLast(isOwn)),
    })),
  }));
}

export const benchLabel = ({ bench, outdated, trial, id }: RunSummary['evals'][number]): string =>
  basename(bench) + (outdated ? ' (before an edit)' : '') + (trial ? ` (trial ${id})` : '');
