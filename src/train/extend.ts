// `rlr resume --steps`: lengthening a run.
import type { Recipe, Stage } from '../recipe/schema.js';
import { listCheckpoints } from '../store/checkpoints.js';
import { withLength } from '../store/runs.js';
import type { Run } from '../store/runs.js';
import { UserError } from '../util/errors.js';
import type { Reporter } from '../util/reporter.js';
import { learningRate } from './schedule.js';
import { tokenBudgetOf } from './stage-length.js';

/** The run's recipe with `steps` steps. Undefined if that changes nothing. */
export function lengthened(
  { name, recipe, status, folder, finish }: Run,
  steps: number | undefined,
): Recipe | undefined {
  if (steps === undefined || steps === recipe.train.steps) return undefined;
  if (steps < recipe.train.steps) {
    throw new UserError(
      `--steps counts from the start and cannot shorten a run, and "${name}" has ${recipe.train.steps} steps. ` +
        `For ${steps} more, give --steps ${recipe.train.steps + steps}.` +
        (finish ? ` To have it finished as it was, give --steps ${finish.steps}.` : ''),
    );
  }
  if (tokenBudgetOf(recipe) !== undefined)
    throw new UserError(
      `"${name}" ends at its train.token_budget, which --steps cannot raise. Train anew with a larger one.`,
    );
  if (status === 'finished' && listCheckpoints(folder).length === 0)
    throw new UserError(`the checkpoints of "${name}" are gone, so it cannot be extended.`);
  return withLength(recipe, steps);
}

/** Schedules go on as if the run had had its new length from the start, so they jump. */
export function warnOfSchedules({ recipe, folder }: Run, longer: Stage, reporter: Reporter): void {
  const step = listCheckpoints(folder).at(-1)?.step;
  if (step === undefined) return;
  const { train, controllers } = longer;
  if (train.schedule !== 'constant') {
    const [before, after] = [learningRate(recipe.train, step), learningRate(train, step + 1)];
    reporter.warn(
      `The ${train.schedule} schedule now spans ${train.steps} steps, so the learning rate goes from ` +
        `${before.toPrecision(2)} at step ${step} to ${after.toPrecision(2)} at the next.`,
    );
  }
  const scheduled = controllers.filter(({ type }) => type === 'schedule').flatMap(({ sets }) => sets);
  if (scheduled.length > 0)
    reporter.warn(`The schedule of ${scheduled.join(', ')} goes on as in a run of ${train.steps} steps.`);
}
