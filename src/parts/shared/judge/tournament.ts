// Who plays whom within a group, and what the results say of each player.
import { range } from '../../../util/collections.js';
import { sigmoid } from '../../../util/logistic.js';
import { greatest, least, mean } from '../../../util/numbers.js';

const MOST_ITERATIONS = 10_000;
const TOLERANCE = 1e-10;

export interface Match {
  first: number;
  second: number;
  /** The first player's, from 0 to 1. */
  result: number;
}

export const resultsOf = (player: number, matches: readonly Match[]): number[] =>
  matches.flatMap(({ first, second, result }) => (first === player ? result : second === player ? 1 - result : []));

/** The best, the median and the worst of the first `count` players, by their mean results. */
export function anchorsAmong(count: number, matches: readonly Match[]): number[] {
  const rates = range(count)
    .map((player) => resultsOf(player, matches))
    .map((own) => (own.length > 0 ? mean(own) : 0.5));
  const ranked = range(count).sort((a, b) => rates[b]! - rates[a]!);
  return ranked.filter((_, place) => place === 0 || place === count - 1 || place === count >> 1);
}

/** Minimises the Bradley-Terry loss, with each match counted from both sides, plus half the squared strengths. */
export function fitStrengths(count: number, matches: readonly Match[]): number[] {
  // The curvature is at most 1 more than the most matches of one player, so this step never overshoots.
  const rate = 1 / (1 + greatest(range(count).map((player) => resultsOf(player, matches).length)));
  let strengths = range(count).map(() => 0);
  for (let iteration = 0; iteration < MOST_ITERATIONS; iteration++) {
    const slopes = [...strengths];
    for (const { first, second, result } of matches) {
      const slope = 2 * (sigmoid(strengths[first]! - strengths[second]!) - result);
      slopes[first]! += slope;
      slopes[second]! -= slope;
    }
    if (slopes.every((slope) => Math.abs(slope) < TOLERANCE)) break;
    strengths = strengths.map((strength, player) => strength - rate * slopes[player]!);
  }
  return strengths;
}

/** From 0 for the weakest to 1 for the strongest, or 0.5 where all are equal. */
export function scaledStrengths(count: number, matches: readonly Match[]): number[] {
  const strengths = fitStrengths(count, matches);
  const [low, spread] = [least(strengths), greatest(strengths) - least(strengths)];
  return strengths.map((strength) => (spread > 1e-6 ? (strength - low) / spread : 0.5));
}
