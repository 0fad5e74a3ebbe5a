// Ends steps where the generator was least sure of the next token.
import type { Static } from '@sinclair/typebox';
import { range } from '../../../util/collections.js';
import { Count, Options, Share } from '../../options.js';

const USUAL = { quantile: 0.95, per_step: 4 };

export const uncertainOption = Options(
  {
    quantile: Share(USUAL.quantile, "A token is uncertain if its entropy reaches this quantile of its completion's."),
    per_step: Count(USUAL.per_step, 'The fewest of them in a step.'),
  },
  { description: 'For `entropy`, which shares the uncertain tokens evenly among the steps.' },
);

export type Uncertain = Static<typeof uncertainOption>;

/** The tokens that begin each step but the first. */
export function uncertainCuts(entropies: readonly number[], { quantile, per_step: each }: Uncertain = USUAL): number[] {
  const threshold = entropies.toSorted((a, b) => a - b)[Math.ceil(quantile * (entropies.length - 1))]!;
  // A token that the policy was given has no entropy.
  const uncertain = range(entropies.length).filter((at) => entropies[at]! >= threshold && entropies[at]! > 0);
  const steps = Math.floor(uncertain.length / each);
  return range(steps)
    .slice(1)
    .map((step) => uncertain[Math.round((step * uncertain.length) / steps)]!);
}
