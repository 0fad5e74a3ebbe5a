import type { EvalSummary, Evaluation, Interval } from './evaluations.js';

export const METRICS = ['accuracy', 'reward'] as const;
export type Metric = (typeof METRICS)[number];

/** The one figure that an evaluation is shown, compared and chosen by. */
export interface Headline {
  metric: Metric;
  value: number;
  interval: Interval;
}

/** Accuracy where a checker decides it, unless the recipe asks otherwise, and else the recipe's own rewards. */
export function headlineOf({ metric, accuracy, interval, reward, reward_interval }: EvalSummary): Headline {
  return reward === undefined || (metric !== 'reward' && Number.isFinite(accuracy))
    ? { metric: 'accuracy', value: accuracy, interval }
    : { metric: 'reward', value: reward, interval: reward_interval! };
}

/**
 * Mean rewards are of the completions that were scored. If the shares that were not differ by more than this, the
 * means say little: a reward that fails on every bad completion would favour the worst model.
 */
export const COMPARABLE_MISSING = 0.1;

/** A run's result in a list of runs. */
export interface LatestResult {
  bench: string | null;
  /** Which of the next two is the headline. */
  metric: Metric | null;
  accuracy: number | null;
  reward: number | null;
}

export function latestResult(evaluation: Pick<Evaluation, 'summary'> | undefined): LatestResult {
  const summary = evaluation?.summary;
  const known = (value?: number): number | null => (Number.isFinite(value) ? value! : null);
  return {
    bench: summary?.bench ?? null,
    metric: summary ? headlineOf(summary).metric : null,
    accuracy: known(summary?.accuracy),
    reward: known(summary?.reward),
  };
}
