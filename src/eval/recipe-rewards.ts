// A recipe's rewards and models, for evaluating outside training.
import { randomUUID } from 'node:crypto';
import { loadTask } from '../data/task.js';
import type { Task } from '../data/types.js';
import type { Memo } from '../parts/scores.js';
import type { Recipe } from '../recipe/schema.js';
import { withSecrets } from '../recipe/secrets.js';
import { memoOf } from '../store/memo.js';
import { stageFolder } from '../store/model-names.js';
import type { Run } from '../store/runs.js';
import type { Store } from '../store/store.js';
import { supervise } from '../util/reporter.js';
import type { EngineOptions } from './engine.js';
import type { HeldOutRewards } from './held-out-rewards.js';
import { NamedModels } from './named-models.js';
import { isScoredBy } from './scorable.js';
import type { Scorable } from './scorable.js';

/** The recipe that supplies the tools and the rewards, and its run if it has one. */
export interface RecipeOrigin {
  recipe?: Recipe;
  run?: Run;
}

/** Finds the reference model and the results of the earlier stages. */
export const folderFinder =
  ({ recipe, run }: RecipeOrigin) =>
  (name: string): string | undefined => {
    const meant = name === 'reference' ? recipe?.model.source : name;
    return (run && meant && stageFolder(run, meant)) || meant;
  };

const commands = new WeakMap<Store, { memo: Memo; unshared: string }>();

/** What an unknown server answers holds for one command, however many models that evaluates. */
function commandOf(store: Store) {
  if (!commands.has(store)) commands.set(store, { memo: memoOf(() => store), unshared: randomUUID() });
  return commands.get(store)!;
}

/** Undefined for a bench that the recipe's rewards do not score. With none given, they are opened whatever the bench. */
export type RewardsFor = (bench?: Scorable) => Promise<HeldOutRewards | undefined>;

/** They are opened when a bench first needs them, and their workers end with `use`. */
export async function withRecipeRewards<T>(
  store: Store,
  origin: RecipeOrigin,
  options: EngineOptions,
  use: (rewardsFor: RewardsFor) => Promise<T>,
): Promise<T> {
  const { recipe, run } = origin;
  const models = new NamedModels({ ...options, pinned: run?.pinned }, (name) =>
    Promise.resolve(folderFinder(origin)(name)),
  );
  let rewards: HeldOutRewards | undefined;
  let task: Promise<Task> | undefined;
  try {
    return await use(async (bench) => {
      if (recipe?.type !== 'rl' || (bench && !isScoredBy(recipe, bench))) return undefined;
      const { HeldOutRewards } = await import('./held-out-rewards.js');
      return (rewards ??= await HeldOutRewards.open({
        ...supervise(options),
        stage: { ...recipe, rewards: withSecrets({ rewards: recipe.rewards }).rewards },
        stages: recipe.stages.map(({ name }) => name),
        task: () => (task ??= loadTask(withSecrets(recipe.dataset), supervise({ signal: options.signal }))),
        model: (name) => models.get(name),
        ...commandOf(store),
      }));
    });
  } finally {
    await rewards?.close();
    await models.dispose();
  }
}
