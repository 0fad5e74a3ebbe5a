// Evaluates a model in this process: any model, or a run's weights at one step.
import type { Bench } from '../data/types.js';
import { openFolder } from '../checkpoint/source.js';
import type { ModelSource } from '../checkpoint/source.js';
import type { Recipe } from '../recipe/schema.js';
import { trainsScorer } from '../recipe/schema.js';
import { listCheckpoints, requireSavedWeights } from '../store/checkpoints.js';
import type { Checkpoint } from '../store/checkpoints.js';
import { attachEvaluation } from '../store/evaluations.js';
import type { Evaluation } from '../store/evaluations.js';
import type { Run } from '../store/runs.js';
import type { Store } from '../store/store.js';
import { UserError } from '../util/errors.js';
import { supervise } from '../util/reporter.js';
import { demandOf } from './benches.js';
import { loadFrozen } from './engine.js';
import type { EngineOptions } from './engine.js';
import { withSurroundings } from './episodes.js';
import { runBench } from './run-bench.js';
import { markBenches } from './seen.js';
import { openStartingModel, stageFolder } from './starting-model.js';

/** Its trunk could still write, but what it wrote would say nothing of it. */
export const scorerAsPolicy = (name: string): UserError =>
  new UserError(
    `${name} is a scorer, and writes no completions. Test it with: rlr eval --scorer ${name} --bench <file>`,
  );

export async function evaluateSource(
  store: Store,
  source: ModelSource,
  benches: Bench[],
  options: EngineOptions,
  { run, checkpoint, recipe = run?.recipe }: { run?: Run; checkpoint?: Checkpoint; recipe?: Recipe },
): Promise<Evaluation[]> {
  const marked = await markBenches(
    store,
    benches,
    { run, step: checkpoint?.step, folder: source.origin?.name },
    supervise(options),
  );
  const demands = benches.map((bench) => demandOf(bench, source));
  const { model, device } = await loadFrozen(source, demands, options, run?.recipe.train);
  try {
    if (checkpoint) await requireSavedWeights(checkpoint, model);
    const candidate = {
      model,
      weightsSha256: await model.weightsSha256(),
      config: source.config,
      device: device.description,
    };
    const folderOf = (name: string): string | undefined => {
      const meant = name === 'reference' ? recipe?.model.source : name;
      return (run && meant && stageFolder(run, meant)) || meant;
    };
    const naming = { ...options, pinned: run?.pinned };
    return await withSurroundings(recipe, folderOf, naming, async (surroundings) => {
      const evaluations: Evaluation[] = [];
      for (const bench of marked)
        evaluations.push(await runBench(store, { ...candidate, surroundings }, bench, supervise(options)));
      return evaluations;
    });
  } finally {
    model.dispose();
  }
}

/** Evaluates a run's checkpoint, by default its latest, and records the results with the run. */
export async function evaluateRun(
  store: Store,
  run: Run,
  benches: Bench[],
  options: EngineOptions,
  checkpoint = listCheckpoints(run.folder).at(-1),
) {
  if (trainsScorer(run.recipe)) throw scorerAsPolicy(run.name);
  if (!checkpoint)
    throw new UserError(
      `the run "${run.name}" has no checkpoint yet.${run.status === 'running' ? '' : ` Continue it with: rlr resume ${run.name}`}`,
    );
  const source = await openFolder(checkpoint.folder, run.recipe.model.chat, supervise(options));
  const evaluations = await evaluateSource(store, source, benches, options, { run, checkpoint });
  for (const { id } of evaluations) attachEvaluation(store, run, checkpoint.step, id);
  return { checkpoint, source, evaluations };
}

/** Likewise, for the weights that its last stage began with, as step 0. */
export async function evaluateStart(store: Store, run: Run, benches: Bench[], options: EngineOptions) {
  const source = await openStartingModel(run, supervise(options));
  const evaluations = await evaluateSource(store, source, benches, options, { run });
  for (const { id } of evaluations) attachEvaluation(store, run, 0, id);
  return evaluations;
}
