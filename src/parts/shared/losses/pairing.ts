// Which examples the preference loss compares.
import type { Static } from '@sinclair/typebox';
import { groupBy, range } from '../../../util/collections.js';
import { NonNegative, Options, Type } from '../../options.js';
import type { Example } from '../../seams.js';
import { isReference } from '../generation/reference.js';
import { countedTokens } from './tokens.js';

export const allPairsOption = Options(
  {
    gap: NonNegative(0, 'The least by which the chosen reward is higher.'),
    reference_gap: Type.Optional(
      Type.Number({ minimum: 0, description: 'The same, where a reference solution is chosen.' }),
    ),
    least_chosen: Type.Optional(Type.Number({ description: 'The least reward of a chosen completion.' })),
  },
  { description: 'Pairs every rollout with each worse one of its group, instead of the best with the worst.' },
);

type Pair = [chosen: number, rejected: number];

/** Rewards that come from a formula may miss a whole gap by rounding. */
const ROUNDING = 1e-9;

/** By default, each group's first two examples or, among rollouts, the best and the worst. */
export function pairsOf(examples: readonly Example[], all?: Static<typeof allPairsOption>): Pair[] {
  const rank = (index: number): number => examples[index]!.rollout?.reward ?? -index;
  const qualifies = ([chosen, rejected]: Pair): boolean => {
    if (!all) return true;
    const gap = (isReference(examples[chosen]!.rollout!) ? all.reference_gap : undefined) ?? all.gap;
    const least = all.least_chosen ?? -Infinity;
    return rank(chosen) + ROUNDING >= least && rank(chosen) - rank(rejected) + ROUNDING >= gap;
  };
  const usable = range(examples.length).filter((at) => examples[at]!.weight !== 0 && countedTokens(examples[at]!) > 0);
  return [...groupBy(usable, (index) => examples[index]!.group).values()]
    .map((group) => group.sort((a, b) => rank(b) - rank(a)))
    .flatMap((group): Pair[] =>
      all ? group.flatMap((chosen) => group.map((rejected): Pair => [chosen, rejected])) : [[group[0]!, group.at(-1)!]],
    )
    .filter((pair) => rank(pair[0]) > rank(pair[1]) && qualifies(pair));
}
