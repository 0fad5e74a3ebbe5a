// Evaluates a model in this process: any model, or a run's weights at one step.
import type { Bench } from '../data/types.js';
import type { Recipe } from '../recipe/schema.js';
import { trainsScorer } from '../recipe/schema.js';
import { kindOf } from '../store/best.js';
import { requireSavedWeights } from '../store/checkpoints.js';
import { attachEvaluation, isOwn, readEvaluations, withMetric } from '../store/evaluations.js';
import type { Evaluation } from '../store/evaluations.js';
import { nameEvaluation } from '../store/model-evaluations.js';
import { labelOf } from '../store/model-names.js';
import type { NamedModel, OpenedModel } from '../store/model-names.js';
import type { Run } from '../store/runs.js';
import type { Store } from '../store/store.js';
import { UserError } from '../util/errors.js';
import { supervise } from '../util/reporter.js';
import { demandOf } from './benches.js';
import { loadFrozen } from './engine.js';
import type { EngineOptions } from './engine.js';
import { withSurroundings } from './episodes.js';
import { openModel } from './named-models.js';
import { outdatedAmong } from './outdated.js';
import { folderFinder, withRecipeRewards } from './recipe-rewards.js';
import type { RecipeOrigin } from './recipe-rewards.js';
import { runBench } from './run-bench.js';
import { extendContextFor } from './long-context.js';
import { markBenches } from './seen.js';

/** Its trunk could still write, but what it wrote would say nothing of it. */
export const scorerAsPolicy = (name: string): UserError =>
  new UserError(
    `${name} is a scorer, and writes no completions. Test it with: rlr eval --scorer ${name} --bench <file>`,
  );

export interface ModelRequest extends RecipeOrigin {
  /** For a model with no run. */
  chat?: Recipe['model']['chat'];
  /** The benches and their settings are the recipe's, with no flag to change them. */
  asRecipe?: boolean;
  /** Leaves the recipe's rewards out. */
  unscored?: boolean;
  /** Where a flag has set the benches' limit. */
  maxTokens?: number;
}

async function evaluateSource(
  store: Store,
  source: OpenedModel,
  benches: Bench[],
  options: EngineOptions,
  request: ModelRequest,
): Promise<Evaluation[]> {
  const [{ run, recipe, unscored }, supervision] = [request, supervise(options)];
  const own = source.named?.run ? source.named : undefined;
  const marked = await markBenches(store, benches, { ...own, folder: source.origin?.name }, supervision);
  // A run's model is measured as it was during training, unless a length is asked for.
  for (const { problems, maxTokens } of !own || request.maxTokens ? benches : [])
    extendContextFor(source, problems, maxTokens, supervision.reporter);
  const demands = benches.map((bench) => demandOf(bench, source));
  const { model, device } = await loadFrozen(source, demands, options, run?.recipe.train);
  try {
    if (own?.checkpoint) await requireSavedWeights(own.checkpoint, model);
    const weightsSha256 = await model.weightsSha256();
    const candidate = { model, weightsSha256, config: source.config, device: device.description };
    const naming = { ...options, pinned: run?.pinned };
    return await withSurroundings(recipe, folderFinder(request), naming, (surroundings) =>
      withRecipeRewards(store, request, options, async (rewardsFor) => {
        const evaluations: Evaluation[] = [];
        for (const bench of marked) {
          const rewards = unscored ? undefined : await rewardsFor(bench);
          const made = await runBench(store, { ...candidate, surroundings }, bench, supervision, rewards);
          evaluations.push({ ...made, summary: withMetric(made.summary, recipe?.eval.metric) });
        }
        return evaluations;
      }),
    );
  } finally {
    model.dispose();
  }
}

/** It is the run's own if it is like one that is, or else is what the recipe asks for on a bench that has none. */
async function isTrial(store: Store, run: Run, made: Evaluation, asRecipe = false): Promise<boolean> {
  const own = readEvaluations(store, run, true).filter((one) => isOwn(one) && one.summary.bench === made.summary.bench);
  const isLike = ({ summary, settings }: Evaluation): boolean =>
    kindOf(summary.bench, settings) === kindOf(made.summary.bench, made.settings) &&
    (summary.rewards_sha256 === made.summary.rewards_sha256 || summary.rewards_sha256 === undefined);
  if (own.some(isLike)) return false;
  return !asRecipe || (await outdatedAmong(run, own)).length < own.length;
}

/** Records the results with the model's run, or else under its name. By default a run's model gets its own recipe. */
export async function evaluateModel(
  store: Store,
  model: NamedModel | OpenedModel,
  benches: Bench[],
  options: EngineOptions,
  request: ModelRequest = {},
): Promise<{ source: OpenedModel; evaluations: (Evaluation & { trial?: true })[] }> {
  const named = 'tokenizer' in model ? (model.named ?? { source: model.origin!.name }) : model;
  const name = named.run && named.step ? named.run.name : labelOf(named);
  if (named.run && named.step && trainsScorer(named.stage)) throw scorerAsPolicy(name);
  const source = 'tokenizer' in model ? model : await openModel(store, model, supervise(options), request.chat);
  if (source.scoring) throw scorerAsPolicy(name);
  const { run = named.run, recipe = run?.recipe } = request;
  const evaluations = await evaluateSource(store, source, benches, options, { ...request, run, recipe });
  for (const evaluation of evaluations) {
    if (!named.run || named.step === undefined) {
      nameEvaluation(store, name, evaluation.id, recipe?.dataset);
      continue;
    }
    const trial = await isTrial(store, named.run, evaluation, request.asRecipe);
    attachEvaluation(store, named.run, named.step, evaluation.id, trial);
    if (trial) Object.assign(evaluation, { trial });
  }
  return { source, evaluations };
}
