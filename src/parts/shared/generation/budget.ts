// Shares a step's rollouts among its prompts by what each is worth to a model of the present strength.
import { sigmoid } from '../../../util/logistic.js';
import { clamp } from '../../../util/numbers.js';

/** The worth is 0 at a pass rate of 0 or 1, which would starve a problem for good. */
const RATE_MARGIN = 0.02;
const SHARPNESS = 10;
const SHAPE = { least: 1, most: 10, total: 11 };

/** The first parameter of the Beta density over pass rates. A model that often fails prefers easy problems. */
export function preferenceFor(failureRate: number): number {
  const eased = failureRate > 0.5 ? failureRate : sigmoid(SHARPNESS * (failureRate - 0.5));
  return SHAPE.least + (SHAPE.most - SHAPE.least) * eased;
}

export interface Budget {
  total: number;
  least: number;
  most: number;
  saturation: number;
}

/** Each further rollout of a prompt gains less than the last, so giving each to the largest gain is optimal. */
export function allocate(
  passRates: readonly number[],
  alpha: number,
  { total, least, most, saturation }: Budget,
): number[] {
  const prompts = passRates.map((given) => {
    const rate = clamp(given, RATE_MARGIN, 1 - RATE_MARGIN);
    const fall = (rate * (1 - rate)) / saturation;
    // The density's constant is the same for all.
    const logDensity = (alpha - 1) * Math.log(rate) + (SHAPE.total - alpha - 1) * Math.log(1 - rate);
    return { count: least, fall, logFirstGain: logDensity + Math.log(-Math.expm1(-fall)) };
  });
  const logGain = ({ count, fall, logFirstGain }: (typeof prompts)[number]): number =>
    count < most ? logFirstGain - count * fall : -Infinity;
  for (let left = total - least * prompts.length; left > 0; left--)
    prompts.reduce((best, prompt) => (logGain(prompt) > logGain(best) ? prompt : best)).count++;
  return prompts.map(({ count }) => count);
}
