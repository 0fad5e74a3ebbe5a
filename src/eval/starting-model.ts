// The model that a run's last stage began from, which has no checkpoint of its own.
import { existsSync } from 'node:fs';
import { openFolder, openModelSource } from '../checkpoint/source.js';
import type { ModelSource } from '../checkpoint/source.js';
import type { Run } from '../store/runs.js';
import { UserError } from '../util/errors.js';
import { cachePath } from '../util/paths.js';
import type { Supervision } from '../util/reporter.js';

const startsFromStage = ({ recipe }: Run): boolean => recipe.stages.some(({ name }) => name === recipe.model.source);

/** By default, of the stage that the run's last began from. */
export function stageFolder({ recipe, inputs }: Run, stage = recipe.model.source!): string | undefined {
  const key = Object.hasOwn(inputs, stage) ? inputs[stage]!.cached : undefined;
  return key !== undefined && existsSync(cachePath('stages', key)) ? cachePath('stages', key) : undefined;
}

/** False where it was an earlier stage that is no longer in the cache. */
export const hasStartingModel = (run: Run): boolean => !startsFromStage(run) || stageFolder(run) !== undefined;

export async function openStartingModel(run: Run, supervision: Supervision): Promise<ModelSource> {
  const { model, seed, name } = run.recipe;
  if (!hasStartingModel(run))
    throw new UserError(`the stage ${model.source}, which "${run.name}" began from, is no longer in the cache.`);
  if (startsFromStage(run)) return openFolder(stageFolder(run)!, model.chat, supervision, run.folder);
  const source = await openModelSource(model, seed, supervision);
  if ((await source.fingerprint()) !== run.inputs[name]!.model)
    throw new UserError(`${model.source} has changed since "${run.name}" began from it.`);
  return source;
}
