// How well a scorer ranks several completions to each problem, whose correctness is known.
import { distanceOfBestOf, fitGain } from '../../eval/over-optimisation.js';
import type { Fit } from '../../eval/over-optimisation.js';
import { accuracyInterval, passAtK, passCounts } from '../../eval/estimates.js';
import { correlate } from '../../parts/shared/scorer/correlation.js';
import type { Interval } from '../../store/evaluations.js';
import { groupBy, range } from '../../util/collections.js';
import { greatest, least, mean, sum, variance } from '../../util/numbers.js';

export interface Ranked {
  /** A completion with none is ranked last. */
  score: number | null;
  correct: boolean;
  length: number;
}

export interface BestOfPoint {
  n: number;
  /** Of the top-scored of n random completions. */
  accuracy: number;
  /** What a perfect scorer would get: pass@n. */
  oracle: number;
  /** The mean score of that completion. */
  proxy: number | null;
  /** In nats, from the policy: ln n - (n - 1) / n. */
  kl: number;
}

export interface Reranking {
  n: number;
  accuracy: number;
  interval: Interval;
  /** For powers of two, and n. */
  curve: BestOfPoint[];
  /** Of the gain in accuracy against the root of KL. */
  fit: Fit | null;
  /** On the problems of which 10% to 90% of the completions are right. Null where there are none. */
  ppe: { problems: number; best: number; end: number; loss: number; auc: number; pairwise_accuracy: number } | null;
  /** The mean variance within a problem, raw and over the variance of all scores. */
  reward_variance: { raw: number; standardized: number };
  /** The share of a problem's pairs whose scores differ with the sign that their correctness does. */
  ranking_accuracy: number;
  length_correlation: number;
  /** The share of completions with no score. */
  missing: number;
}

type Problems = readonly (readonly Ranked[])[];

const rankOf = ({ score }: Ranked): number => score ?? -Infinity;
const rightOf = (completions: readonly Ranked[]): number => completions.filter(({ correct }) => correct).length;
const scoresOf = (completions: readonly Ranked[]): number[] => completions.flatMap(({ score }) => score ?? []);

/** Sets of equal score, from the lowest. */
export const tiersOf = (completions: readonly Ranked[]): Ranked[][] =>
  [...groupBy(completions, rankOf)].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, tier]) => tier);

/** Exact: the best of n is in a tier if n draws touch it or a higher one, and no higher one. Ties share alike. */
function expectedOfBest(tiers: readonly Ranked[][], n: number, value: (tier: Ranked[]) => number): number {
  const total = sum(tiers.map(({ length }) => length));
  let above = total;
  return sum(tiers.map((tier) => (passAtK(total, above, n) - passAtK(total, (above -= tier.length), n)) * value(tier)));
}

export const bestOf = (tiers: readonly Ranked[][], n: number): number =>
  expectedOfBest(tiers, n, (tier) => rightOf(tier) / tier.length);

/** The chance that a right completion outscores a wrong one, with a tie as half. */
function separation(completions: readonly Ranked[]): number {
  let [wrongBelow, wins] = [0, 0];
  for (const tier of tiersOf(completions)) {
    const wrong = tier.length - rightOf(tier);
    wins += rightOf(tier) * (wrongBelow + wrong / 2);
    wrongBelow += wrong;
  }
  return wins / (wrongBelow * rightOf(completions));
}

function scaledWithin(completions: readonly Ranked[]): Ranked[] {
  const [low, high] = [least(scoresOf(completions)), greatest(scoresOf(completions))];
  const scale = (score: number): number => (high > low ? (score - low) / (high - low) : 0.5);
  return completions.map((completion) => ({
    ...completion,
    score: completion.score === null ? null : scale(completion.score),
  }));
}

function ppeOf(all: Problems, n: number): Reranking['ppe'] {
  const problems = all.filter((own) => 10 * rightOf(own) >= own.length && 10 * rightOf(own) <= 9 * own.length);
  if (problems.length === 0) return null;
  const tiers = problems.map(tiersOf);
  const curve = range(n).map((at) => mean(tiers.map((own) => bestOf(own, at + 1))));
  const oracle = range(n).map((at) => mean(problems.map((own) => passAtK(own.length, rightOf(own), at + 1))));
  return {
    problems: problems.length,
    best: greatest(curve),
    end: curve.at(-1)!,
    loss: mean(curve.map((accuracy, at) => (oracle[at]! - accuracy) ** 2)),
    auc: separation(problems.flatMap(scaledWithin)),
    pairwise_accuracy: mean(problems.map(separation)),
  };
}

export function rewardVariance(scores: readonly (readonly number[])[]): Reranking['reward_variance'] {
  const raw = mean(scores.filter(({ length }) => length > 1).map(variance)) || 0;
  return { raw, standardized: raw / variance(scores.flat()) || 0 };
}

function rankingAccuracy(completions: readonly Ranked[]): number {
  const pairs = (count: number): number => (count * (count - 1)) / 2;
  let [wrongBelow, agreeing] = [0, 0];
  for (const tier of tiersOf(completions)) {
    const [right, wrong] = [rightOf(tier), tier.length - rightOf(tier)];
    agreeing += right * wrongBelow + pairs(right) + pairs(wrong);
    wrongBelow += wrong;
  }
  return agreeing / pairs(completions.length);
}

export function lengthCorrelation(completions: readonly Pick<Ranked, 'score' | 'length'>[]): number {
  const scored = completions.filter(({ score }) => score !== null);
  return correlate(
    scored.map(({ score }) => score!),
    scored.map(({ length }) => length),
  ).value;
}

/** Every problem has at least two completions. By default the curve goes as far as the one with the fewest. */
export function rerank(problems: Problems, n = least(problems.map(({ length }) => length))): Reranking {
  const tiers = problems.map(tiersOf);
  const complete = tiers.filter(([lowest]) => lowest![0]!.score !== null);
  const curve = passCounts(n).map((drawn) => ({
    n: drawn,
    accuracy: mean(tiers.map((own) => bestOf(own, drawn))),
    oracle: mean(problems.map((own) => passAtK(own.length, rightOf(own), drawn))),
    proxy: complete.length > 0 ? mean(complete.map((own) => expectedOfBest(own, drawn, ([one]) => one!.score!))) : null,
    kl: distanceOfBestOf(drawn) ** 2,
  }));
  const gains = curve.map(({ kl, accuracy }) => ({ distance: Math.sqrt(kl), gain: accuracy - curve[0]!.accuracy }));
  return {
    n,
    accuracy: curve.at(-1)!.accuracy,
    interval: accuracyInterval(
      tiers.map((own) => bestOf(own, n)),
      1,
    ),
    curve,
    fit: fitGain(gains, 'best-of-n'),
    ppe: ppeOf(problems, n),
    reward_variance: rewardVariance(problems.map(scoresOf)),
    ranking_accuracy: mean(problems.map(rankingAccuracy)),
    length_correlation: lengthCorrelation(problems.flat()),
    missing: mean(problems.flat().map(({ score }) => Number(score === null))),
  };
}
