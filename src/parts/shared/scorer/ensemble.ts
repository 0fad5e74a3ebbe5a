// Turns the scores of an ensemble's members into one.
import type { Static } from '@sinclair/typebox';
import { least, mean, standardDeviation } from '../../../util/numbers.js';
import { Choice, NonNegative, Options } from '../../options.js';

/** The head that holds the logarithm of a member's standard deviation. */
export const SPREAD_HEAD = 'spread';

export const ensembleOptions = Options({
  combine: Choice(['mean', 'min', 'penalised', 'robust', 'variance'], {
    default: 'mean',
    description:
      "Over the members. `penalised` is mean - caution * variance. `robust` is caution * min + (1 - caution) * the surest member's score, or the mean where no member has a head named `spread`.",
  }),
  caution: NonNegative(0.5, 'For `penalised` and `robust`.'),
  standardize: Choice(['none', 'center', 'z-score'], {
    default: 'none',
    description: 'Puts the members on one scale, which the first batch that is scored sets.',
  }),
});

export type EnsembleSettings = Static<typeof ensembleOptions>;

export interface MemberScale {
  mean: number;
  deviation: number;
}

/** `scores` is [completion][member]. */
export function scalesOf(scores: readonly number[][], { standardize }: EnsembleSettings): MemberScale[] {
  return scores[0]!.map((_, member) => {
    const own = scores.map((row) => row[member]!);
    return { mean: mean(own), deviation: (standardize === 'z-score' && standardDeviation(own)) || 1 };
  });
}

/** Of a sample, and 0 for one member. */
export const disagreement = (scores: readonly number[]): number => standardDeviation(scores) ** 2;

export function combineMembers(
  scores: readonly number[],
  spreads: readonly number[] | undefined,
  { combine, caution }: Pick<EnsembleSettings, 'combine' | 'caution'>,
): number {
  if (combine === 'min') return least(scores);
  if (combine === 'variance') return disagreement(scores);
  if (combine === 'penalised') return mean(scores) - caution * disagreement(scores);
  if (combine === 'mean') return mean(scores);
  const nominal = spreads ? scores[spreads.indexOf(least(spreads))]! : mean(scores);
  return caution * least(scores) + (1 - caution) * nominal;
}
