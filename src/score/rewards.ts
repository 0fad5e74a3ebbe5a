// The rewards that `rlr score` applies: those of its flags, or of a recipe.
import type { EngineOptions } from '../eval/engine.js';
import { parseRewardFormulas } from '../parts/shared/mixture/formulas.js';
import { RewardSet } from '../parts/shared/mixture/reward-set.js';
import type { RewardSpec } from '../parts/shared/mixture/reward-set.js';
import type { RewardContext } from '../parts/scores.js';
import { checkRewardDatasets } from '../recipe/datasets.js';
import { liftControllers } from '../recipe/controllers.js';
import { nameFunctions } from '../recipe/function-names.js';
import { loadRecipe } from '../recipe/load.js';
import type { RecipeRequest } from '../recipe/load.js';
import { refuseRepeatedNames } from '../recipe/merge.js';
import { assign, originOf, stamped } from '../recipe/origins.js';
import type { Origin, Tree } from '../recipe/origins.js';
import { parseYaml } from '../recipe/parse.js';
import { resolvePart } from '../recipe/resolve-part.js';
import type { Recipe, RlStage } from '../recipe/schema.js';
import { withSecrets } from '../recipe/secrets.js';
import type { Run } from '../store/runs.js';
import type { NamedModels } from '../eval/named-models.js';
import { isRecord } from '../util/collections.js';
import { UserError } from '../util/errors.js';
import { supervise } from '../util/reporter.js';
import { namesPythonModule, splitExport } from '../util/user-module.js';
import type { RewardOrigin } from './models.js';

export interface RewardRequest extends Partial<RecipeRequest> {
  /** Each is a type, a part written as YAML, or a function as `rewards.py:units`. */
  reward?: readonly string[];
}

/** Those from a recipe bring its seed, its token limit and its way of reading data. */
export interface Rewards extends Pick<RlStage, 'rewards' | 'mixer'>, Partial<Pick<RlStage, 'seed' | 'dataset'>> {
  maxTokens?: number;
  origin?: RewardOrigin;
}

function parseReward(text: string, origin: Origin, all: readonly string[]): Tree {
  const { file, name } = splitExport(text);
  const isScript = name !== undefined && /\.[cm]?[jt]s$/.test(file);
  const type = isScript ? 'module' : file.endsWith('.py') || namesPythonModule(text) ? 'python' : undefined;
  const isSole = all.filter((other) => splitExport(other).name === name).length === 1;
  if (type && !text.includes(': ')) return stamped({ type, source: text, ...(name && isSole && { name }) }, origin);
  const written = parseYaml(text, origin, false);
  if (typeof written === 'string') return stamped({ type: written }, origin);
  if (isRecord(written)) return written;
  throw new UserError("give a type, such as math, or one part, such as '{type: math, extract: lenient}'.", origin);
}

async function fromFlags(texts: readonly string[]): Promise<Rewards> {
  const rewards: RewardSpec[] = [];
  const origins = texts.map((text) => ({ file: `--reward ${text}`, folder: process.cwd() }));
  const specs = texts.map((text, at) => parseReward(text, origins[at]!, texts));
  nameFunctions(specs);
  for (const [at, spec] of specs.entries()) {
    const origin = origins[at];
    // With no steps, a schedule stays at its first value.
    await liftControllers({ rewards: [spec] });
    await resolvePart('reward', spec, 'the reward', origin);
    assign(rewards, rewards.length, spec, origin);
  }
  refuseRepeatedNames(rewards, 'rewards');
  await parseRewardFormulas(rewards, originOf);
  const mixer = { type: 'sum' };
  await resolvePart('mixer', mixer, 'mixer', undefined);
  return { rewards, mixer };
}

export function rewardsOfStage(stage: Recipe, label: string, run?: Run): Rewards {
  if (stage.type !== 'rl')
    throw new UserError(
      `${label} ends with ${stage.type === 'sft' ? 'an' : 'a'} ${stage.type} stage, which has no rewards.`,
    );
  const { rewards, mixer, seed, dataset, rollout } = run ? withSecrets(stage) : stage;
  return { rewards, mixer, seed, dataset, maxTokens: rollout.max_tokens, origin: { recipe: stage, run } };
}

/** Undefined where the request names none. */
export async function requestedRewards(request: RewardRequest): Promise<Rewards | undefined> {
  const { reward = [], recipe } = request;
  if (recipe === undefined) {
    if (request.with?.length || request.set?.length)
      throw new UserError('--with and --set change a recipe, so they need --recipe.');
    return reward.length > 0 ? fromFlags(reward) : undefined;
  }
  if (reward.length > 0) throw new UserError('give either --reward or --recipe, and not both.');
  return rewardsOfStage((await loadRecipe({ ...request, recipe })).recipe, recipe);
}

/** `use` gets the context of a batch outside training. The rewards' workers end with it. */
export async function withRewards<T>(
  { rewards, mixer, dataset, seed = 1, maxTokens, origin }: Rewards,
  options: EngineOptions,
  use: (set: RewardSet, context: RewardContext) => Promise<T>,
): Promise<T> {
  checkRewardDatasets(rewards, dataset);
  const { reporter, signal } = supervise(options);
  let models: Promise<NamedModels> | undefined;
  const model: RewardContext['model'] = async (name) => {
    if (name === 'policy' || name === 'reference')
      throw new UserError(`a reward asks for the model "${name}", but rlr score loads no models of a training.`);
    // Most rewards need no model, so the engine is loaded only now.
    models ??= import('./models.js').then(({ modelsOf }) => modelsOf(options, origin));
    return (await models).get(name);
  };
  const warn = (message: string): void => reporter.warn(message);
  const steered = new Set([...rewards, mixer]);
  const set = await RewardSet.open(rewards, mixer, { seed, warn, steered }, (spec) => originOf(spec, 'type'));
  try {
    return await use(set, { step: 0, maxTokens, model, signal });
  } finally {
    await set.close();
    await (await models)?.dispose();
  }
}
