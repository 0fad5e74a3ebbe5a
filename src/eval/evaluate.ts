// `rlr eval`: a run's latest checkpoint, or any model, on some benches.
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { dialectOf } from '../data/read/dialect.js';
import { withDialect } from '../data/spec.js';
import type { Bench } from '../data/types.js';
import { byteTokenizer } from '../model/byte-tokenizer.js';
import { openModelSource } from '../checkpoint/source.js';
import type { ModelSource } from '../checkpoint/source.js';
import type { ModelSpec } from '../model/spec.js';
import { loadRecipe } from '../recipe/load.js';
import { trainsScorer } from '../recipe/schema.js';
import type { Recipe } from '../recipe/schema.js';
import { withSecrets } from '../recipe/secrets.js';
import { listCheckpoints } from '../store/checkpoints.js';
import type { Evaluation } from '../store/evaluations.js';
import { findRun, listRuns, requireRun } from '../store/runs.js';
import type { Run } from '../store/runs.js';
import { withStore } from '../store/store.js';
import type { Store } from '../store/store.js';
import { UserError } from '../util/errors.js';
import { supervise } from '../util/reporter.js';
import { benchNamesOf, forEachPart, openBench, overridesOf } from './benches.js';
import { requireCheckable } from './checkable.js';
import { agentSpecOf } from './episodes.js';
import { evaluateRun, evaluateSource, scorerAsPolicy } from './evaluate-model.js';
import type { EvaluateOptions, EvaluateResult } from './request.js';
import { evaluateServed, refuseServerFlags } from './served.js';
import { stopsOf } from './stops.js';

function chooseRun(store: Store, { subject, reporter }: EvaluateOptions): Run | undefined {
  if (subject !== undefined) {
    // A bare word that is no folder is far more likely a misspelt run than one of the hub's few ownerless ids.
    const isModel = subject.includes('/') || existsSync(subject);
    return isModel ? findRun(store, subject) : requireRun(store, subject);
  }
  const latest = listRuns(store).findLast((run) => listCheckpoints(run.folder).length > 0);
  if (!latest) {
    throw new UserError(
      `${store.folder} has no run to evaluate. Name a model, as in: rlr eval HuggingFaceTB/SmolLM2-135M-Instruct --bench math500`,
    );
  }
  reporter?.info(`Evaluating the latest run, ${latest.name}.`);
  return latest;
}

export async function openBenches(options: EvaluateOptions, recipe: Recipe | undefined): Promise<Bench[]> {
  if (!options.bench?.length && !recipe)
    throw new UserError('name what to evaluate on with --bench. `rlr list benches` shows the built-in ones.');
  const own = recipe ? benchNamesOf(recipe) : [];
  const names = options.bench?.length ? options.bench : own.length > 0 ? own : ['test'];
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
  return benches;
}

/** The model that `subject` names or, with none, the one that the recipe starts from. */
function chooseModel({ subject, recipe: file }: EvaluateOptions, recipe: Recipe | undefined): ModelSpec {
  if (subject !== undefined)
    return { source: existsSync(subject) ? resolve(subject) : subject, chat: recipe?.model.chat ?? true };
  const { model, stages } = recipe!;
  if (model.source === undefined || stages.some(({ name }) => name === model.source))
    throw new UserError(`${file} makes its own starting model. Name a model to evaluate, or train it first.`);
  return model;
}

/** The run, if the subject is one, and the recipe that supplies the data and the tools. */
export async function chooseSubject(options: EvaluateOptions): Promise<{ run?: Run; recipe?: Recipe }> {
  const recipe = options.recipe === undefined ? undefined : (await loadRecipe({ recipe: options.recipe })).recipe;
  if (options.server !== undefined || (recipe && options.subject === undefined)) return { recipe };
  const run = await withStore(options, 'read', (store) => chooseRun(store, options));
  if (run && recipe) throw new UserError(`--recipe is for a model. The run "${run.name}" is evaluated with its own.`);
  return { run, recipe: run ? { ...run.recipe, dataset: withSecrets(run.recipe.dataset) } : recipe };
}

export async function evaluate(options: EvaluateOptions = {}): Promise<EvaluateResult> {
  if (options.server === undefined) refuseServerFlags(options);
  const { run, recipe } = await chooseSubject(options);
  if (run && trainsScorer(run.recipe)) throw scorerAsPolicy(run.name);
  if (options.server !== undefined && recipe && agentSpecOf(recipe))
    throw new UserError(`a model behind a server is asked single questions, and ${options.recipe} plays episodes.`);
  const benches = await openBenches(options, recipe);
  if (options.server !== undefined) return evaluateServed(options, benches);
  const report = (
    model: string,
    source: ModelSource,
    evaluations: Evaluation[],
    step: number | null,
  ): EvaluateResult => ({
    run: run?.name ?? null,
    step,
    model,
    from_scratch: source.tokenizer === byteTokenizer,
    weights_sha256: evaluations[0]!.weightsSha256,
    results: evaluations.map(({ id, summary, settings }) => ({ ...summary, id, settings })),
  });
  if (run) {
    const { checkpoint, source, evaluations } = await withStore(options, 'write', (store) =>
      evaluateRun(store, run, benches, options),
    );
    return report(checkpoint.folder, source, evaluations, checkpoint.step);
  }
  const model = chooseModel(options, recipe);
  const source = await openModelSource(model, 0, supervise(options));
  if (source.scoring) throw scorerAsPolicy(options.subject ?? model.source!);
  return report(
    model.source!,
    source,
    await withStore(options, 'write', (store) => evaluateSource(store, source, benches, options, { recipe })),
    null,
  );
}
