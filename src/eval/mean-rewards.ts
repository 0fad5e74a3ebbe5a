// The mean of an evaluation's rewards, and of each one.
import type { EvalSample, EvalSummary, MeanScore } from '../store/evaluations.js';
import { mean } from '../util/numbers.js';
import type { Copies } from './distinct.js';
import { accuracyInterval, meanInterval } from './estimates.js';

/** Null for a missing score, and undefined where none was due. */
export type ScoreReader = (sample: EvalSample) => number | null | undefined;

/** Of one reward, before its weight, or else of the mixture. */
export function readerOf(name?: string): ScoreReader {
  return ({ reward, scores }) => {
    if (name === undefined) return reward;
    return scores?.[name]?.skipped ? undefined : scores?.[name]?.value;
  };
}

/** For each problem, its samples' scores. `byRow` is [row][sample]. */
export const scoresByProblem = (problems: readonly Copies[], byRow: readonly EvalSample[][], read: ScoreReader) =>
  problems.map((copies) => copies.flatMap((row) => byRow[row]!.map(read)).filter((score) => score !== undefined));

export const presentIn = (scores: readonly (number | null)[]): number[] => scores.filter((score) => score !== null);

export const missingShare = (scores: readonly (number | null)[]): number =>
  mean(scores.map((score) => Number(score === null)));

export const rewardNamesIn = (byRow: readonly EvalSample[][]): string[] =>
  Object.keys(byRow.flat().find(({ scores }) => scores)?.scores ?? {});

export function summariseRewards(problems: readonly Copies[], byRow: readonly EvalSample[][]): Partial<EvalSummary> {
  function meanOf(name?: string): MeanScore {
    const scores = scoresByProblem(problems, byRow, readerOf(name));
    const means = scores.map(presentIn).flatMap((own) => (own.length > 0 ? mean(own) : []));
    const isBinary = means.length > 0 && presentIn(scores.flat()).every((score) => score === 0 || score === 1);
    const interval = isBinary ? accuracyInterval(means, byRow[0]!.length) : meanInterval(means);
    return { mean: mean(means), interval, missing: missingShare(scores.flat()) };
  }
  const mixed = meanOf();
  return {
    ...{ reward: mixed.mean, reward_interval: mixed.interval, reward_missing: mixed.missing },
    rewards: Object.fromEntries(rewardNamesIn(byRow).map((name) => [name, meanOf(name)])),
  };
}
