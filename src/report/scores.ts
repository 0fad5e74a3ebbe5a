// The figures of evaluations, and which evaluations may be set side by side.
import { headlineOf } from '../store/headline.js';
import { groupBy } from '../util/collections.js';
import { hashValue } from '../util/hash.js';
import type { Evaluated } from './history.js';

export interface Score {
  name: string;
  value: number;
  /** All but rewards are shares of 1. */
  kind: 'accuracy' | 'reward' | 'ifeval' | 'check';
}

/** The headline comes first. */
export function scoresOf(result: Evaluated): Score[] {
  const { accuracy, reward, rewards = {}, ifeval = {}, checks } = result;
  const score = (kind: Score['kind'], name: string, value = NaN): Score => ({ kind, name, value });
  const overall = [score('accuracy', 'accuracy', accuracy), score('reward', 'reward', reward)];
  return [
    ...(headlineOf(result).metric === 'reward' ? overall.reverse() : overall),
    ...Object.entries(rewards).map(([name, { mean }]) => score('reward', `reward/${name}`, mean)),
    ...Object.entries<number>(ifeval).map(([name, value]) => score('ifeval', name, value)),
    ...Object.entries(checks?.by_name ?? {}).map(([name, own]) => score('check', `accuracy of ${name}`, own.accuracy)),
  ].filter(({ value }) => Number.isFinite(value));
}

/** Equal for the points of one curve. */
export function seriesOf(result: Omit<Evaluated, 'step'>): string {
  const { bench, settings, trial, rewards_sha256: rewards } = result;
  return hashValue([bench, settings, trial ?? false, headlineOf(result).metric === 'reward' && rewards]).slice(0, 16);
}

export interface BenchResults {
  series: string;
  example: Evaluated;
  /** By subject, then by run; each run's are in step order. */
  evals: Evaluated[][][];
}

/** Trials come last. */
export function resultsByBench(subjects: readonly { runs: readonly { evals: Evaluated[] }[] }[]): BenchResults[] {
  const grouped = subjects.map(({ runs }) => runs.map(({ evals }) => groupBy(evals, seriesOf)));
  return [...new Map(grouped.flat().flatMap((own) => [...own]))]
    .map(([series, [example]]) => ({
      series,
      example: example!,
      evals: grouped.map((runs) => runs.map((own) => own.get(series) ?? [])),
    }))
    .sort((a, b) => Number(a.example.trial ?? false) - Number(b.example.trial ?? false));
}
