// The metrics of a stage's steps, by name.
import { stringify } from 'csv-stringify/sync';
import type { StepRecord } from '../store/steps.js';

/** In order of first appearance. A step lacks a metric that was not finite. */
export function metricNames(steps: readonly StepRecord[]): string[] {
  const names = new Set<string>();
  for (const { metrics } of steps) for (const name in metrics) names.add(name);
  return [...names];
}

/** The rewards' names. `missing/` is the one metric that even a reward with no value has. */
export function componentNames(steps: readonly StepRecord[]): string[] {
  return metricNames(steps).flatMap((name) => /^missing\/(.+)$/.exec(name)?.[1] ?? []);
}

/** Those of `names` that rewards logged themselves, as `<reward>/<name>`. */
export const loggedNames = (names: readonly string[]): string[] =>
  names.filter((name) => name.includes('/') && names.includes(`missing/${name.split('/')[0]}`));

/** Its one value. Undefined if it has several. */
export function constantOf(steps: readonly StepRecord[], name: string): number | undefined {
  const first = steps.find(({ metrics }) => name in metrics)?.metrics[name];
  return steps.every(({ metrics }) => (metrics[name] ?? first) === first) ? first : undefined;
}

/** Groups the metrics that are equal at every step, as a sole reward is to the total. */
export function sameCurves(steps: readonly StepRecord[], names: readonly string[]): string[][] {
  const agree = (one?: number, other?: number): boolean =>
    one === other || Math.abs(one! - other!) <= 1e-9 * Math.abs(one!);
  const groups: string[][] = [];
  for (const name of names) {
    const group = groups.find(([first]) => steps.every(({ metrics }) => agree(metrics[first!], metrics[name])));
    if (group) group.push(name);
    else groups.push([name]);
  }
  return groups;
}

export function pointsOf(steps: readonly StepRecord[], name: string): [step: number, value: number][] {
  const points: [number, number][] = [];
  for (const { step, metrics } of steps) if (name in metrics) points.push([step, metrics[name]!]);
  return points;
}

export function valuesOf(steps: readonly StepRecord[], name: string): number[] {
  return steps.map(({ metrics }) => metrics[name]).filter((value) => value !== undefined);
}

/** A row for each step. Users' parts name metrics, so the heading is kept from being read as formulas. */
export function metricsCsv(steps: readonly StepRecord[]): string {
  const names = metricNames(steps);
  const heading = stringify([['step', 'seconds', ...names]], { escape_formulas: true });
  return (
    heading +
    stringify(steps.map(({ step, seconds, metrics }) => [step, seconds, ...names.map((name) => metrics[name])]))
  );
}
