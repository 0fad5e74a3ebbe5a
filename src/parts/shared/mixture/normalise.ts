import { greatest, least, mean, standardDeviation, sum } from '../../../util/numbers.js';
import { safelyScaled } from '../../../util/scale.js';
import type { NORMALISATIONS } from './settings.js';

/** Equal values give exact zeros, however their mean rounds. */
export function zScores(scores: readonly number[], spreadOf = standardDeviation): number[] {
  const values = safelyScaled(scores);
  const [centre, spread] = [mean(values), spreadOf(values)];
  const constant = values.every((value) => value === values[0]);
  return values.map((value) => (constant ? 0 : (value - centre) / spread));
}

function minMax(scores: number[]): number[] {
  const values = safelyScaled(scores);
  const [low, high] = [least(values), greatest(values)];
  return values.map((value) => (high === low ? 0.5 : (value - low) / (high - low)));
}

/** A tie counts as half a win. */
function ranks(values: number[]): number[] {
  const lead = (value: number): number => sum(values.map((other) => Math.sign(value - other)));
  return values.map((value) => 0.5 + lead(value) / (2 * Math.max(1, values.length - 1)));
}

export function centred(values: readonly number[]): number[] {
  const centre = mean(values);
  return values.map((value) => value - centre);
}

export const NORMALISERS: Record<(typeof NORMALISATIONS)[number], (values: number[]) => number[]> = {
  group: zScores,
  batch: zScores,
  center: centred,
  'min-max': minMax,
  rank: ranks,
};
