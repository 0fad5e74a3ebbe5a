// `rlr show`: a run's steps and evaluations, and what went wrong in it.
import { withStore } from '../store/store.js';
import type { StoreOptions } from '../store/store.js';
import type { RunSummary } from '../store/summary.js';
import { chooseRun, chooseStage } from './choose.js';
import { Histories } from './history.js';
import type { History } from './history.js';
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
  /** If the stage came from the cache: the run that trained it, whose `steps` these are. */
  trained_by?: string;
  total_steps: number;
  warnings: RunWarning[];
}

export function showStage({ recipe, stages, ...whole }: History, name: string): ShowResult {
  const { stage, steps, trainedBy } = stages.find((one) => one.stage.name === name)!;
  const summary = name === recipe.name ? whole : { ...whole, steps, evals: [], changes: [], stopped: null };
  return {
    ...summary,
    stage: name,
    stages: stages.map((one) => one.stage.name),
    ...(trainedBy !== undefined && { trained_by: trainedBy }),
    total_steps: stage.train.steps,
    warnings: findWarnings(summary, stage),
  };
}

export function show(options: ShowOptions = {}): Promise<ShowResult> {
  return withStore(options, 'read', async (store) => {
    const run = chooseRun(store, options.run);
    const { name } = chooseStage(run, options.stage);
    return showStage(await new Histories().read(store, run), name);
  });
}
