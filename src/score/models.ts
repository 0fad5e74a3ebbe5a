// The models that rewards may ask for outside training.
import { existsSync } from 'node:fs';
import type { EngineOptions } from '../eval/engine.js';
import { reloadRecipe } from '../recipe/load.js';
import { NamedModels } from '../eval/named-models.js';
import type { Recipe } from '../recipe/schema.js';
import type { Run } from '../store/runs.js';
import { withPlans } from '../train/plan.js';
import { cacheFolders } from '../train/stage-cache.js';
import { UserError } from '../util/errors.js';

/** The recipe whose earlier stages the rewards may name, and its run if it has one. */
export interface RewardOrigin {
  recipe: Recipe;
  run?: Run;
}

/** An earlier stage of `origin` comes from the cache, and is never trained here. */
export function modelsOf(options: EngineOptions, origin: RewardOrigin | undefined): NamedModels {
  let folders: Promise<Map<string, string>> | undefined;
  const naming = { ...options, pinned: origin?.run?.pinned };
  const plan = async ({ recipe, run }: RewardOrigin) =>
    withPlans(await reloadRecipe(recipe, run?.name ?? 'the rewards'), naming, (plans) => {
      for (const plan of plans) plan.inputs = run?.inputs[plan.stage.name] ?? plan.inputs;
      return Promise.resolve(cacheFolders(plans, run));
    });
  return new NamedModels(naming, async (name) => {
    if (!origin?.recipe.stages.some((stage) => stage.name === name)) return undefined;
    const folder = (await (folders ??= plan(origin))).get(name)!;
    if (existsSync(folder)) return folder;
    throw new UserError(
      `the stage ${name} is not in the cache. Train the recipe first; --set train.steps=1 is enough. ` +
        'If the stage asks a server that has no revision, take the rewards from that run instead of its recipe.',
    );
  });
}
