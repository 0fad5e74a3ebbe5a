// Early stopping, read from a run's evaluations, so that a resume needs no state to reach the same verdict.
import { asOf } from '../recipe/changes.js';
import type { Stage } from '../recipe/schema.js';
import { bestStep } from './best.js';
import type { Run } from './runs.js';

type Evaluations = Parameters<typeof bestStep>[0];

export interface EarlyStop {
  reason: 'patience';
  step: number;
  best_step: number;
  /** Since the best. */
  evaluations: number;
}

export function isPeriodic(stage: Stage, step: number): boolean {
  const { every } = asOf(stage, step).eval;
  return every > 0 && step % every === 0;
}

/** Undefined if the stage may go on after `step`. What `rlr eval` adds between the run's own evaluations has no say. */
export function earlyStop(
  stage: Stage,
  kinds: readonly string[] | undefined,
  evaluations: Evaluations,
  step: number,
): EarlyStop | undefined {
  const { patience } = asOf(stage, step + 1).train;
  if (patience === undefined) return undefined;
  const evaluated = [...new Set(evaluations.map((one) => one.step))];
  const steps = evaluated.filter((one) => one === 0 || (one <= step && isPeriodic(stage, one)));
  const best = bestStep(evaluations, steps, kinds) ?? Infinity;
  const waited = steps.filter((one) => one > best).length;
  return waited < patience ? undefined : { reason: 'patience', step, best_step: best, evaluations: waited };
}

/** Why a run finished at `lastStep`, if patience is what ended it. */
export function stopOf({ status, recipe, inputs }: Run, evaluations: Evaluations, lastStep: number): EarlyStop | null {
  const isShort = status === 'finished' && lastStep < recipe.train.steps;
  return (isShort && earlyStop(recipe, inputs[recipe.name]?.validation, evaluations, lastStep)) || null;
}

export const describeStop = ({ step, best_step: best, evaluations }: EarlyStop): string =>
  `Stopped early at step ${step}, by train.patience: step ${best} is best on validation, and the ` +
  `${evaluations === 1 ? 'evaluation after it was' : `${evaluations} evaluations after it were`} no better.`;
