import { range } from '../../util/collections.js';
import { UserError } from '../../util/errors.js';
import { greatest, least, mean, standardDeviation } from '../../util/numbers.js';
import { definePart, NonNegative, OptionalCount, Options, Positive } from '../define.js';
import { totalReward } from '../shared/batch/total.js';
import { probingOptions, probingSampler } from '../shared/picking/probing.js';

interface Spread {
  deviation: number;
  /** Where the mean lies between the least and the largest. */
  rate: number;
  /** How far the deviation is from that of two-valued rewards with this rate and range, as a share of it. */
  misfit: number;
}

export function spreadOf(rewards: readonly number[]): Spread {
  const [low, count, deviation] = [least(rewards), rewards.length, standardDeviation(rewards)];
  const width = greatest(rewards) - low;
  const rate = (mean(rewards) - low) / width;
  const high = Math.round(rate * count);
  const twoValued = width * Math.sqrt((high * (count - high)) / (count * (count - 1)));
  return { deviation, rate, misfit: Math.abs(twoValued - deviation) / deviation };
}

export const uniformChance = (rate: number, group: number): number => rate ** group + (1 - rate) ** group;

export default definePart({
  seam: 'sampler',
  type: 'mixed-outcomes',
  summary:
    'Tries a pool of problems, then asks only those whose rewards are clearly high or low, and whose groups are ' +
    'likely to have both. Logs `sampler/probed` and `sampler/chosen`.',
  formula: 'p = (mean - least) / range; a group of G is uniform with the chance p^G + (1 - p)^G',
  source: "Curious-VLA's adaptive diversity-aware sampling (2026)",
  options: Options({
    uniform: Positive(0.1, 'The chance of a uniform group must be below this.', 1),
    deviation: NonNegative(0.01, "The rewards' must be above this."),
    misfit: Positive(
      0.1,
      'Their deviation must be within this share of what it would be if they took only two values.',
    ),
    pool: OptionalCount(
      'The problems that a round tries. By default they cost as many completions as its training does.',
    ),
    ...probingOptions(3),
  }),
  blind: true,
  create: ({ uniform, deviation, misfit, ...probing }, context) =>
    probingSampler(
      {
        ...probing,
        part: 'the sampler "mixed-outcomes"',
        measure: (group) => spreadOf(group.flatMap((rollout) => totalReward(rollout) ?? [])),
        choose: (spreads, { group }) =>
          range(spreads.length).filter((at) => {
            const own = spreads[at]!;
            return own.deviation > deviation && uniformChance(own.rate, group) < uniform && own.misfit < misfit;
          }),
        reads: ['reward'],
        check({ group }) {
          const best = uniformChance(0.5, group);
          if (best >= uniform)
            throw new UserError(
              `no problem can pass sampler.uniform (${uniform}): a group of ${group} is uniform with a chance of at least ${best}. Raise it, or rollout.group.`,
            );
        },
      },
      context,
    ),
});
