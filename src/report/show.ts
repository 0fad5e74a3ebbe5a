// `rlr show`: a run's steps and evaluations, and what went wrong in it.
import { currentSummary } from '../eval/results.js';
import { stagesOf } from '../recipe/schema.js';
import { readSteps } from '../store/steps.js';
import { withStore } from '../store/store.js';
import type { StoreOptions } from '../store/store.js';
import type { RunSummary } from '../store/summary.js';
import { chooseRun, chooseStage } from './choose.js';
import { findWarnings } from './warnings.js';
import type { RunWarning } from './warnings.js';

export interface ShowOptions extends StoreOptions {
  /** By default, the latest. */
  run?: string;
  /** By default, the last. Only that one has evaluations. */
  stage?: string;
}

export interface ShowResult extends RunSummary {
  /** The stage that `steps`, `evals` and `warnings` belong to. */
  stage: string;
  /** All the run's stages, in order. */
  stages: string[];
  total_steps: number;
  warnings: RunWarning[];
}

export function show(options: ShowOptions = {}): Promise<ShowResult> {
  return withStore(options, 'read', async (store) => {
    const run = chooseRun(store, options.run);
    const stage = chooseStage(run, options.stage);
    const whole = await currentSummary(store, run);
    const summary =
      stage.name === run.recipe.name ? whole : { ...whole, steps: readSteps(store, run, stage.name), evals: [] };
    return {
      ...summary,
      stage: stage.name,
      stages: stagesOf(run.recipe).map(({ name }) => name),
      total_steps: stage.train.steps,
      warnings: findWarnings(summary, stage),
    };
  });
}
