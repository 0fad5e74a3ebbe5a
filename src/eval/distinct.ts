// Which of a bench's rows a result counts: each problem once, and those that were trained on apart.
import { groupBy } from '../util/collections.js';
import { mean, sum } from '../util/numbers.js';

/** The indices of one problem's rows. */
export type Copies = number[];

/** `copyKeys` has one for each row, and `seenRows` are indices. */
export function distinctOf(copyKeys: readonly number[], seenRows: readonly number[] = []) {
  const trained = new Set(seenRows);
  const problems = [...groupBy(copyKeys.keys(), (row) => copyKeys[row]).values()];
  const isSeen = (copies: Copies): boolean => copies.some((row) => trained.has(row));
  return { unseen: problems.filter((copies) => !isSeen(copies)), seen: problems.filter(isSeen) };
}

/** For each problem, the mean over its rows. */
export const scoresOf = (problems: readonly Copies[], scoreOf: (row: number) => number): number[] =>
  problems.map((copies) => mean(copies.map(scoreOf)));

/** `rows` has the same number of samples for each row. It divides once, so that 3 of 10 is 0.3. */
export const meanOverSamples = <T>(
  problems: readonly Copies[],
  rows: readonly T[][],
  value: (sample: T) => number,
): number => sum(scoresOf(problems, (row) => sum(rows[row]!.map(value)))) / (problems.length * rows[0]!.length);
