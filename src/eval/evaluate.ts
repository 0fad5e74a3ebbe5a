// `rlr eval`: a run's latest checkpoint, or any model, on some benches.
import { dialectOf } from '../data/read/dialect.js';
import { withDialect } from '../data/spec.js';
import type { Bench } from '../data/types.js';
import { byteTokenizer } from '../model/byte-tokenizer.js';
import { loadRecipe } from '../recipe/load.js';
import { trainsScorer } from '../recipe/schema.js';
import type { Recipe } from '../recipe/schema.js';
import { withSecrets } from '../recipe/secrets.js';
import { listCheckpoints } from '../store/checkpoints.js';
import { labelOf, modelAt, resolveModel } from '../store/model-names.js';
import type { NamedModel, OpenedModel } from '../store/model-names.js';
import { listRuns } from '../store/runs.js';
import type { Run } from '../store/runs.js';
import { withStore } from '../store/store.js';
import type { Store } from '../store/store.js';
import { UserError } from '../util/errors.js';
import { supervise } from '../util/reporter.js';
import { benchesByDefault, forEachPart, openBench, overridesOf } from './benches.js';
import { requireCheckable } from './checkable.js';
import { agentSpecOf } from './episodes.js';
import { evaluateModel, scorerAsPolicy } from './evaluate-model.js';
import { openRecipeModel } from './named-models.js';
import type { EvaluateOptions, EvaluateResult } from './request.js';
import { requireScorable } from './scorable.js';
import { evaluateServed, refuseServerFlags } from './served.js';
import { stopsOf } from './stops.js';

function chooseModel(store: Store, { subject, reporter }: EvaluateOptions): NamedModel {
  if (subject !== undefined) return resolveModel(store, subject);
  const latest = listRuns(store).findLast((run) => listCheckpoints(run.folder).length > 0);
  if (!latest) {
    throw new UserError(
      `${store.folder} has no run to evaluate. Name a model, as in: rlr eval HuggingFaceTB/SmolLM2-135M-Instruct --bench math500`,
    );
  }
  reporter?.info(`Evaluating the latest run, ${latest.name}.`);
  return modelAt(store, latest);
}

export async function openBenches(options: EvaluateOptions, recipe: Recipe | undefined): Promise<Bench[]> {
  if (!options.bench?.length && !recipe)
    throw new UserError('name what to evaluate on with --bench. `rlr list benches` shows the built-in ones.');
  const names = options.bench?.length ? options.bench : benchesByDefault(recipe!);
  const inherited = recipe && !options.bench?.length ? overridesOf(recipe) : {};
  const {
    samples = inherited.samples,
    limit = inherited.limit,
    maxTokens = inherited.maxTokens,
    temperature = inherited.temperature,
    stop = recipe && stopsOf(recipe),
  } = options;
  const benches: Bench[] = [];
  for (const name of forEachPart(names, recipe?.dataset)) {
    benches.push(
      await openBench(
        name,
        { samples, limit, maxTokens, temperature, stop, ...dialectOf(options) },
        supervise(options),
        recipe && { dataset: withDialect(recipe.dataset, options) },
      ),
    );
  }
  requireCheckable(benches, recipe);
  for (const bench of benches) await requireScorable(bench, recipe);
  return benches;
}

/** The model that a recipe starts from. */
function openStart(recipe: Recipe, options: EvaluateOptions): Promise<OpenedModel> {
  const { model, stages } = recipe;
  if (model.source === undefined || stages.some(({ name }) => name === model.source))
    throw new UserError(`${options.recipe} makes its own starting model. Name a model to evaluate, or train it first.`);
  return openRecipeModel(model, 0, options);
}

/** The model that is named, its run if it has one, and the recipe that supplies the data, the tools and the rewards. */
export async function chooseSubject(
  options: EvaluateOptions,
): Promise<{ named?: NamedModel; run?: Run; recipe?: Recipe }> {
  const recipe = options.recipe === undefined ? undefined : (await loadRecipe({ recipe: options.recipe })).recipe;
  if (options.server !== undefined || (recipe && options.subject === undefined)) return { recipe };
  const named = await withStore(options, 'read', (store) => chooseModel(store, options));
  const { run } = named;
  return { named, run, recipe: recipe ?? (run && { ...run.recipe, dataset: withSecrets(run.recipe.dataset) }) };
}

/** `unscored` leaves the recipe's rewards out. */
export async function evaluate(options: EvaluateOptions & { unscored?: boolean } = {}): Promise<EvaluateResult> {
  if (options.server === undefined) refuseServerFlags(options);
  const { named, run, recipe } = await chooseSubject(options);
  if (named?.run && named.step && trainsScorer(named.stage)) throw scorerAsPolicy(named.run.name);
  if (options.server !== undefined && recipe && agentSpecOf(recipe))
    throw new UserError(`a model behind a server is asked single questions, and ${options.recipe} plays episodes.`);
  const benches = await openBenches(options, recipe);
  if (options.server !== undefined) return evaluateServed(options, benches, recipe);

  const { bench, samples, limit, maxTokens, temperature, stop, unscored } = options;
  const flags = [bench?.[0], samples, limit, maxTokens, temperature, stop, options.recipe, unscored];
  const request = { recipe, unscored, maxTokens, asRecipe: flags.every((flag) => flag === undefined) };
  const model = named ?? (await openStart(recipe!, options));
  const { source, evaluations } = await withStore(options, 'write', (store) =>
    evaluateModel(store, model, benches, options, { ...request, chat: run ? undefined : recipe?.model.chat }),
  );
  const own = source.named?.run ? source.named : undefined;
  return {
    run: own?.run.name ?? null,
    step: own?.step ?? null,
    model: own?.checkpoint?.folder ?? (source.named ? labelOf(source.named) : recipe!.model.source!),
    from_scratch: source.tokenizer === byteTokenizer,
    weights_sha256: evaluations[0]!.weightsSha256,
    results: evaluations.map(({ id, summary, settings, trial }) => ({
      ...summary,
      id,
      settings,
      ...(trial && { trial }),
    })),
  };
}
