// A reward's step scores as one number, which a reward's formula reads as `process.sum`.
import { UserError } from '../../../util/errors.js';
import { greatest, least, mean, sum } from '../../../util/numbers.js';
import type { DetailedScore } from '../../scores.js';

const SUMMARIES = new Map<string, (values: number[], before: number) => number>([
  ['sum', sum],
  ['mean', mean],
  ['min', least],
  ['max', greatest],
  ['product', (values) => values.reduce((a, b) => a * b, 1)],
  ['first', (values) => values[0] ?? NaN],
  ['last', (values) => values.at(-1) ?? NaN],
  ['count', ({ length }) => length],
  ['before', (_, before) => before],
]);

export const summaryNames = (reward: string): string[] => [...SUMMARIES.keys()].map((kind) => `${reward}.${kind}`);

/** One for each step, or else for each token. Undefined where the reward is missing. */
export function signalsOf(
  { value, steps, tokenScores, perToken }: DetailedScore,
  reward: string,
): readonly (number | null)[] | undefined {
  const signals = steps?.map((step) => step.value) ?? tokenScores ?? perToken;
  if (signals || value === null) return signals;
  throw new UserError(
    `the reward "${reward}" gave no step scores. A module, python or http reward needs the key "split", and must return "steps".`,
  );
}

/** Over the steps that have a score. `name` is one of `summaryNames`. */
export function summaryOf(name: string, scoreOf: (reward: string) => DetailedScore): number | null {
  const dot = name.lastIndexOf('.');
  const [reward, summarise] = [name.slice(0, dot), SUMMARIES.get(name.slice(dot + 1))!];
  const score = scoreOf(reward);
  const values = signalsOf(score, reward)?.filter((value) => value !== null);
  const summary = values ? summarise(values, score.before ?? NaN) : NaN;
  return Number.isFinite(summary) ? summary : null;
}
