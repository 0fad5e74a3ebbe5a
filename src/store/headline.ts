import type { EvalSummary } from './evaluations.js';
import type { Interval } from './evaluations.js';

/** The one figure that an evaluation is shown, compared and chosen by. */
export interface Headline {
  metric: 'accuracy' | 'reward';
  value: number;
  interval: Interval;
}

/** Accuracy where a checker decides it, and else the recipe's own rewards. */
export function headlineOf({ accuracy, interval, reward, reward_interval }: EvalSummary): Headline {
  return Number.isFinite(accuracy) || reward === undefined
    ? { metric: 'accuracy', value: accuracy, interval }
    : { metric: 'reward', value: reward, interval: reward_interval! };
}
