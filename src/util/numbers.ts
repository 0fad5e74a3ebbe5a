import { safeScale } from './scale.js';

export function sum(values: Iterable<number>): number {
  let total = 0;
  for (const value of values) total += value;
  return total;
}

/** NaN for no values. */
export function mean(values: readonly number[]): number {
  return sum(values) / values.length;
}

/** Sample variance (divisor n - 1), in two passes. NaN for fewer than two values. */
export function variance(values: readonly number[]): number {
  const centre = mean(values);
  return values.length < 2 ? NaN : sum(values.map((value) => (value - centre) ** 2)) / (values.length - 1);
}

function deviation(values: readonly number[], divisor: number): number {
  const scale = safeScale(values);
  const centre = mean(values.map((value) => value * scale));
  return Math.sqrt(sum(values.map((value) => (value * scale - centre) ** 2)) / divisor) / scale;
}

/** Of a sample, and 0 for fewer than two values. */
export function standardDeviation(values: readonly number[]): number {
  return values.length < 2 ? 0 : deviation(values, values.length - 1);
}

/** Of the values themselves (divisor n). */
export function populationDeviation(values: readonly number[]): number {
  return deviation(values, values.length);
}

export const clamp = (value: number, low: number, high: number): number => Math.min(high, Math.max(low, value));

/** Unlike `Math.min(...values)`, these take any number of values. */
export const least = (values: readonly number[]): number => values.reduce((a, b) => Math.min(a, b), Infinity);
export const greatest = (values: readonly number[]): number => values.reduce((a, b) => Math.max(a, b), -Infinity);
