import type { Interval } from '../store/evaluations.js';
import { range } from '../util/collections.js';
import { mean, variance } from '../util/numbers.js';
import { tQuantile } from './statistics.js';

const Z_95 = 1.959963984540054;

/**
 * Wilson's 95% interval for the mean of per-problem accuracies. Samples of one problem are not independent, so they
 * count as the number of independent trials that would give the spread seen between problems.
 */
export function accuracyInterval(perProblem: readonly number[], samples: number): Interval {
  const [accuracy, problems] = [mean(perProblem), perProblem.length];
  const effective = (accuracy * (1 - accuracy) * problems) / variance(perProblem);
  const trials = Math.min(problems * samples, Math.max(problems, effective || 0));
  const pull = Z_95 ** 2 / trials;
  const centre = (accuracy + pull / 2) / (1 + pull);
  const reach = Math.sqrt(pull * accuracy * (1 - accuracy) + pull ** 2 / 4) / (1 + pull);
  return [accuracy === 0 ? 0 : centre - reach, accuracy === 1 ? 1 : centre + reach];
}

/** Student's 95% interval for the mean of per-problem scores on any scale. */
export function meanInterval(perProblem: readonly number[]): Interval {
  const { length } = perProblem;
  const reach = length > 1 ? tQuantile(0.975, length - 1) * Math.sqrt(variance(perProblem) / length) : NaN;
  return [mean(perProblem) - reach, mean(perProblem) + reach];
}

/** The unbiased chance that k of the samples hold a right one: 1 - C(wrong, k) / C(samples, k). */
export function passAtK(samples: number, right: number, k: number): number {
  let allWrong = 1;
  for (let drawn = 0; drawn < k; drawn++) allWrong *= Math.max(0, samples - right - drawn) / (samples - drawn);
  return 1 - allWrong;
}

/** The k that pass@k is given for: powers of two, and then all the samples. */
export const passCounts = (samples: number): number[] => [
  ...range(Math.ceil(Math.log2(samples))).map((power) => 2 ** power),
  samples,
];
