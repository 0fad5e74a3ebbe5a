// `rlr compare`: each run, group or model against the first, on the same problems under the same settings.
import { differencesBesidesSeed, recipeDifferences } from '../recipe/differences.js';
import type { RecipeDifference } from '../recipe/differences.js';
import type { Evaluation } from '../store/evaluations.js';
import { METRICS } from '../store/headline.js';
import type { Metric } from '../store/headline.js';
import { withStore } from '../store/store.js';
import type { Store } from '../store/store.js';
import { unlessRefused, UserError } from '../util/errors.js';
import { supervise } from '../util/reporter.js';
import type { BenchOverrides } from './benches.js';
import { measureControls } from './compare/controls.js';
import type { ControlResult } from './compare/controls.js';
import { efficiencyOf } from './compare/cost.js';
import type { Cost, Efficiency } from './compare/cost.js';
import type { Coverage } from './compare/coverage.js';
import { originOf, planBenches } from './compare/evaluations.js';
import type { Evaluated } from './compare/evaluations.js';
import { compareOnBench } from './compare/on-bench.js';
import type { Comparison } from './compare/on-bench.js';
import { areScoredBy, scoredBy } from './compare/rewards.js';
import { problemsToScore } from './compare/scores.js';
import type { BenchResult } from './compare/scores.js';
import { openSide, readOtherContents } from './compare/sides.js';
import type { Side, Warn } from './compare/sides.js';
import { describeTraining } from './compare/training.js';
import type { ComparedSubject } from './compare/training.js';
import type { EngineOptions } from './engine.js';
import { withRecipeRewards } from './recipe-rewards.js';
import type { RecipeOrigin, RewardsFor } from './recipe-rewards.js';
import { whyUnscored } from './scorable.js';
import { FALSE_ALARM_RATE } from './statistics.js';

export { recipeDifferences };
export type { BenchResult, ComparedSubject, Comparison, ControlResult, Cost, Coverage, Efficiency, RecipeDifference };

export interface CompareOptions extends EngineOptions, BenchOverrides {
  /** Any names of models, in which a group may stand for a run. The first is the baseline. */
  subjects: readonly string[];
  /** By default, the benches of the runs' own results. */
  bench?: readonly string[];
  /** By default the first run's: its `eval.metric`, or else accuracy where a checker decides it. */
  metric?: Metric;
  /** For models with no run among them: the recipe whose data, tools and rewards they get. */
  recipe?: string;
  /** The result that `efficiency` gives the cost of reaching. */
  target?: number;
}

export interface CompareResult {
  /** By bench, then in the order of `subjects`. */
  comparisons: Comparison[];
  /** For the subjects whose control runs are in the store: by bench, then by subject. */
  controls: ControlResult[];
  /** For the benches that were evaluated during training: by bench, then by subject. */
  efficiency: Efficiency[];
  /** Of each interval, so that all of them hold at once with 95%. */
  confidence: number;
  subjects: ComparedSubject[];
  /** With a value for each subject. */
  recipe_differences: RecipeDifference[];
  warnings: string[];
}

interface Context {
  store: Store;
  sides: readonly Side[];
  origin: RecipeOrigin;
  rewardsFor: RewardsFor;
  options: CompareOptions;
  warn: Warn;
}

async function chooseMetric({ origin: { recipe }, options }: Context, { summary, settings }: Evaluation) {
  const isChecked = settings.checker !== 'none';
  const usual =
    !isChecked || (recipe?.eval.metric === 'reward' && summary.reward !== undefined) ? 'reward' : 'accuracy';
  const { metric = usual, target } = options;
  if (metric === 'accuracy' && !isChecked)
    throw new UserError(`nothing checks the answers of ${summary.bench}, so it has no accuracy to compare.`);
  const why = metric === 'reward' && (await whyUnscored(recipe, summary.bench));
  if (why) throw new UserError(`${summary.bench} is to be compared by the first run's rewards, but ${why}.`);
  if (metric === 'accuracy' && target !== undefined && !(target >= 0 && target <= 1))
    throw new UserError('--target is an accuracy, from 0 to 1.');
  return metric;
}

async function measureBench(context: Context, evaluated: Evaluated, comparisons: number) {
  const { store, sides, origin, rewardsFor, options, warn } = context;
  const [all, { open }] = [evaluated.evaluations.flat(), evaluated];
  const { summary, settings } = all[0]!;
  const metric = await chooseMetric(context, all[0]!);

  // Beside accuracy, rewards are shown only if that costs no scoring.
  const areAlike = all.every((one) => one.summary.rewards_sha256 === summary.rewards_sha256);
  const isWorthOpening = areAlike && summary.reward !== undefined;
  const rewards =
    metric === 'reward' ? await rewardsFor() : isWorthOpening ? await rewardsFor().catch(unlessRefused) : undefined;
  const isCurrent = !!rewards && areScoredBy(rewards, all, origin.run?.inputs[origin.run.recipe.name]!.unshared);
  async function rescore(some: readonly Evaluation[]): Promise<Evaluation[]> {
    const scored: Evaluation[] = [];
    for (const one of some) scored.push(await scoredBy(store, rewards!, one, open));
    return scored;
  }
  const evaluations = [...evaluated.evaluations];
  if (metric === 'reward' && !isCurrent) {
    const owner = sides.find(({ members }) => members.length > 0)?.name ?? options.recipe ?? origin.run!.name;
    warn(`Not all stored scores are by the rewards of ${owner} as they now stand, so every side is scored by those.`);
    for (const [at, own] of evaluations.entries()) evaluations[at] = await rescore(own);
  }

  const measure = { bench: summary.bench, settings, metric, comparisons, rewarded: isCurrent || metric === 'reward' };
  const models = [...sides.flatMap(({ members }) => members), ...sides.flatMap(({ model }) => model ?? [])];
  const problems = await problemsToScore(store, models, all[0]!, open, supervise(options));
  const controls: ControlResult[] = [];
  const ofControls = { ...measure, open, rescore: metric === 'reward' ? rescore : undefined };
  for (const [at, side] of sides.entries()) {
    if (side.model || sides.findIndex(({ name }) => name === side.name) < at) continue;
    controls.push(...(await measureControls(store, side, evaluated.evaluations[at]!, ofControls, options, warn)));
  }
  return {
    comparisons: compareOnBench(store, sides, evaluations, problems, measure, warn),
    efficiency: efficiencyOf(store, sides, measure, isCurrent ? summary.rewards_sha256 : '', options.target),
    controls,
  };
}

/** A model with no run has no recipe, and null for each value. */
function describeDifferences(sides: readonly Side[], warn: Warn): RecipeDifference[] {
  const trained = sides.filter(({ model }) => !model);
  if (trained.length < 2) return [];
  const runs = trained.map(({ members }) => members[0]!.run);
  const recipes = runs.map(({ recipe }) => recipe);
  const substantial = differencesBesidesSeed(recipes);
  if (substantial.length === 0 && readOtherContents(runs))
    warn('The recipes agree, but the data or the code that they name was not the same for all of the runs.');
  const differences = sides.some(({ members }) => members.length > 1) ? substantial : recipeDifferences(recipes);
  return differences.map(({ path, values }) => ({
    path,
    values: sides.map((side) => values[trained.indexOf(side)] ?? null),
  }));
}

function warnOfRounding(sides: readonly Side[], warn: Warn): void {
  const isRounded = ({ members, model }: Side): boolean =>
    (members[0]?.run.recipe ?? (model?.run && model.stage))?.lora?.quantize === 'nf4';
  const [rounded, other] = [sides.find(isRounded), sides.find((side) => !isRounded(side))];
  if (!rounded || !other) return;
  warn(
    `${rounded.name} stands on a base rounded to 4 bits, so its difference from ${other.name} may include what the rounding ` +
      `costs. For what training alone did: rlr compare ${rounded.subject}@0 ${rounded.subject}`,
  );
}

export async function compare(options: CompareOptions): Promise<CompareResult> {
  if (options.subjects.length < 2)
    throw new UserError("name at least two runs, groups or models. For a run's own gain: rlr compare <run>@0 <run>");
  if (options.metric !== undefined && !METRICS.includes(options.metric))
    throw new UserError(`--metric is ${METRICS.join(' or ')}.`);
  const warnings = new Set<string>();
  const warn: Warn = (message) => {
    if (!warnings.has(message)) options.reporter?.warn(message);
    warnings.add(message);
  };
  // Two models may be compared where there is no store yet.
  const hasRun = await withStore(options, 'read', (store) =>
    options.subjects.some((name) => !openSide(store, name, () => {}).model),
  );
  return withStore(options, hasRun ? 'read' : 'write', async (store) => {
    const sides = options.subjects.map((name) => openSide(store, name, warn));
    warnOfRounding(sides, warn);
    const origin = await originOf(sides, options);
    const plans = await planBenches(store, sides, origin, options, warn);
    const count = plans.length * (sides.length - 1);
    const measured: Awaited<ReturnType<typeof measureBench>>[] = [];
    await withRecipeRewards(store, origin, options, async (rewardsFor) => {
      for (const evaluate of plans)
        measured.push(await measureBench({ store, sides, origin, rewardsFor, options, warn }, await evaluate(), count));
    });
    return {
      comparisons: measured.flatMap(({ comparisons }) => comparisons),
      controls: measured.flatMap(({ controls }) => controls),
      efficiency: measured.flatMap(({ efficiency }) => efficiency),
      confidence: 1 - FALSE_ALARM_RATE / count,
      subjects: sides.map((side) => describeTraining(store, side)),
      recipe_differences: describeDifferences(sides, warn),
      warnings: [...warnings],
    };
  });
}
