// `rlr resume --set`, `--steps` and `--fresh-optimizer`: what may change in a run that has begun.
import { FRESH_OPTIMIZER, MEMORY_KEYS, RATE_KEYS, RESUMABLE_KEYS } from '../recipe/change-keys.js';
import type { Change } from '../recipe/change-keys.js';
import { changesBetween, describeChange, resetsOptimizer, withChanges } from '../recipe/changes.js';
import { recipeDifferences } from '../recipe/differences.js';
import { reloadRecipe } from '../recipe/load.js';
import type { LoadedRecipe } from '../recipe/load.js';
import { warmupSteps } from '../recipe/schema.js';
import type { Recipe } from '../recipe/schema.js';
import { withoutSecrets } from '../recipe/secrets.js';
import { listCheckpoints, requireOptimizers } from '../store/checkpoints.js';
import { readEvaluations } from '../store/evaluations.js';
import { describeStop, earlyStop, stopOf } from '../store/patience.js';
import type { Run } from '../store/runs.js';
import { lastStep } from '../store/steps.js';
import type { Store } from '../store/store.js';
import { UserError } from '../util/errors.js';
import type { Reporter } from '../util/reporter.js';
import { requirePatienceActs } from './preflight.js';
import { learningRate } from './schedule.js';
import { tokenBudgetOf } from './stage-length.js';
import type { StagePlan } from './stage-plan.js';

export interface ChangeRequest {
  /** Each as `key.path=value`. */
  set?: readonly string[];
  /** Lengthens the last stage, finished or not, to this many steps in all. */
  steps?: number;
  /** Go on without the optimizer's state, from a checkpoint that has none or a damaged one. */
  freshOptimizer?: boolean;
}

const savedStep = ({ folder }: Run): number => listCheckpoints(folder).at(-1)?.step ?? 0;

function whyFixed(path: string): string {
  if (path.startsWith('stages')) return 'earlier stages are shared with other runs through the cache';
  if (path.startsWith('eval')) return 'its evaluations could no longer be compared with each other';
  if (path.startsWith('controllers')) return 'a schedule or controller is part of the run from its first step';
  return 'its steps so far, and the state that it saved, depend on it';
}

function refuseFixed(run: Run, before: Recipe, after: Recipe): void {
  const paths = recipeDifferences([before, after]).map(({ path }) => path);
  const path = paths.find((one) => !RESUMABLE_KEYS.some((key) => `${one}.`.startsWith(`${key}.`)));
  if (path === undefined) return;
  const step = savedStep(run);
  const instead = path.startsWith('eval')
    ? `Evaluate it in another way with: rlr eval ${run.name}`
    : step === 0 || /^(stages|model)/.test(path)
      ? 'Train a new run instead.'
      : `Start a new run from its weights: rlr train <recipe> --set model=${run.name}@${step} --set ...`;
  throw new UserError(
    `${path} cannot change in the run "${run.name}", since ${whyFixed(path)}. ${instead}\n` +
      `These can change: ${RESUMABLE_KEYS.join(', ')}.`,
  );
}

/** The run's recipe as it loads today, and with what was asked for. */
export async function loadChanged(run: Run, request: ChangeRequest): Promise<{ before: Recipe; loaded: LoadedRecipe }> {
  const { name, recipe, finish } = run;
  const { steps, set = [] } = request;
  if (steps !== undefined && steps < recipe.train.steps) {
    throw new UserError(
      `--steps counts from the start and cannot shorten a run, and "${name}" has ${recipe.train.steps} steps. ` +
        `For ${steps} more, give --steps ${recipe.train.steps + steps}.` +
        (finish ? ` To have it finished as it was, give --steps ${finish.steps}.` : '') +
        (run.status === 'finished' ? '' : ` To end it sooner, give --set train.steps=${steps}.`),
    );
  }
  if (steps !== undefined && set.some((one) => /^train\.(steps|epochs)=/.test(one)))
    throw new UserError('--steps and --set both give the length. Give only one of them.');
  const unchanged = await reloadRecipe(recipe, name);
  const before = unchanged.recipe;
  const overrides = [...set, ...(steps === undefined ? [] : [`train.steps=${steps}`])];
  if (overrides.length === 0) return { before: structuredClone(before), loaded: unchanged };

  const loaded = await reloadRecipe(recipe, name, overrides);
  refuseFixed(run, before, loaded.recipe);
  const [was, { train }] = [before.train, loaded.recipe];
  if (train.steps === was.steps || (train.epochs !== undefined && train.epochs === was.epochs))
    Object.assign(train, { steps: was.steps }, was.epochs !== undefined && { epochs: was.epochs });
  // A share of a new length would take the run back into its warm-up.
  else if (train.warmup === was.warmup && savedStep(run) > 0) train.warmup = warmupSteps(was);
  return { before, loaded };
}

function checkLength(store: Store, run: Run, wanted: Recipe): void {
  const { name, recipe, status, inputs } = run;
  const [{ steps }, saved] = [wanted.train, savedStep(run)];
  if (steps !== recipe.train.steps && tokenBudgetOf(recipe) !== undefined)
    throw new UserError(
      `"${name}" ends at its train.token_budget, which --steps cannot raise. Train anew with a larger one.`,
    );
  if (steps < saved) throw new UserError(`"${name}" is already at step ${saved}, so it cannot end at step ${steps}.`);
  if (status !== 'finished') return;
  const [last, evaluations] = [lastStep(store, run), readEvaluations(store, run)];
  const stop = steps > last && earlyStop(wanted, inputs[recipe.name]!.validation, evaluations, last);
  if (stop)
    throw new UserError(
      `"${name}" would stop again at once. ${describeStop(stop)} ` +
        `To go on, give --set train.patience=${2 * stop.evaluations}, or null for no limit.`,
    );
  if (steps <= last || (steps === recipe.train.steps && !stopOf(run, evaluations, last)))
    throw new UserError(
      `"${name}" has finished, so no step is left for this to act on. Lengthen it too, with --steps.`,
    );
  if (saved === 0) throw new UserError(`the checkpoints of "${name}" are gone, so it cannot be extended.`);
}

/** What differs once the changed recipe is planned, and its epochs counted. Refuses what cannot work. */
export function checkedChanges(
  store: Store,
  run: Run,
  [before, after]: [Recipe, Recipe],
  plan: StagePlan,
  { freshOptimizer }: ChangeRequest,
): Change[] {
  const checkpoint = listCheckpoints(run.folder).at(-1);
  const step = checkpoint?.step ?? 0;
  const changes = changesBetween(withoutSecrets(before), withoutSecrets(after), step);
  if (run.status === 'finished' && changes.length === 0) return [];
  const has = (keys: readonly string[]): boolean => changes.some(({ key }) => keys.includes(key));
  if (has(['train.patience', 'eval.every'])) requirePatienceActs(plan);
  checkLength(store, run, withChanges(run.recipe, changes));
  if (has(MEMORY_KEYS)) Object.assign(plan.inputs, { limits: plan.memory.limits, shrunk: undefined });
  if (resetsOptimizer(run.recipe, step)) return changes;
  if (checkpoint && freshOptimizer) return [...changes, { step, key: FRESH_OPTIMIZER, from: 'saved', to: 'fresh' }];
  if (freshOptimizer)
    throw new UserError(`the last stage of "${run.name}" has no checkpoint, so --fresh-optimizer can do nothing.`);
  if (checkpoint) requireOptimizers(checkpoint);
  return changes;
}

/** Schedules go on as if the run had had its new values from the start, so they jump. */
export function announceChanges(before: Recipe, after: Recipe, reporter: Reporter): void {
  const changes = (after.changes ?? []).slice(before.changes?.length ?? 0);
  for (const change of changes) reporter.info(`On record: ${describeChange(change)}.`);
  const { step = 0 } = changes.at(-1) ?? {};
  const { train, controllers } = after;
  if (step === 0 || step === train.steps) return;
  const isResized = train.steps !== before.train.steps;
  if (train.schedule !== 'constant' && (isResized || changes.some(({ key }) => RATE_KEYS.includes(key)))) {
    const [was, is] = [learningRate(before.train, Math.min(step, before.train.steps)), learningRate(train, step + 1)];
    reporter.warn(
      `The ${train.schedule} schedule now spans ${train.steps} steps, so the learning rate goes from ` +
        `${was.toPrecision(2)} at step ${step} to ${is.toPrecision(2)} at the next.`,
    );
  }
  const scheduled = controllers.filter(({ type }) => type === 'schedule').flatMap(({ sets }) => sets);
  if (isResized && scheduled.length > 0)
    reporter.warn(`The schedule of ${scheduled.join(', ')} goes on as in a run of ${train.steps} steps.`);
}

/** The command that takes a finished run to `wanted` again. Maps and lists are left for the user to repeat. */
export function commandFor({ name, recipe }: Run, wanted: Recipe): string {
  const sets = changesBetween(recipe, wanted, 0)
    .filter(({ key, to }) => !/^train\.(steps|epochs)$/.test(key) && (to === null || typeof to !== 'object'))
    .map(({ key, to }) => ` --set ${key}=${String(to).replaceAll(' ', '')}`);
  const { steps } = wanted.train;
  return `rlr resume ${name} ${steps < recipe.train.steps ? '--set train.steps=' : '--steps '}${steps}${sets.join('')}`;
}
