import { range } from '../../util/collections.js';
import { Count, definePart, Options, Type } from '../define.js';
import { passRateOf, successOption } from '../shared/batch/success.js';
import { probingOptions, probingSampler } from '../shared/picking/probing.js';

/** Positions in `rates`: a hard problem and an easy one by turns, while there are any. */
export function rarePairs(rates: readonly number[], pairs: number, group: number, band: number): number[] {
  const left = new Set(range(rates.length).filter((at) => rates[at]! > 0 && rates[at]! < 1));
  const ranked = (rareShare: (rate: number) => number): number[] => {
    // In the band, this is from 0 to `band` - 1.
    const excess = (at: number): number => rareShare(rates[at]!) * group - 1;
    const outside = (at: number): number => Math.max(0, -excess(at), excess(at) - (band - 1));
    return [...left].sort((a, b) => outside(a) - outside(b) || Math.abs(excess(a)) - Math.abs(excess(b)));
  };
  const sides = [ranked((rate) => rate), ranked((rate) => 1 - rate)];
  return range(Math.min(2 * pairs, left.size)).map((turn) => sides[turn % 2]!.find((at) => left.delete(at))!);
}

export default definePart({
  seam: 'sampler',
  type: 'rare-outcomes',
  summary:
    'Tries a pool of problems, then asks only a hard one, on which a group has about one success, and an easy one, ' +
    'on which it has about one failure. Logs `sampler/probed` and `sampler/chosen`.',
  source: 'Beyond Variance: Prompt-Efficient RLVR via Rare-Event Amplification and Bidirectional Pairing (2026)',
  options: Options({
    pairs: Count(1, 'How many of each kind.'),
    band: Type.Number({
      minimum: 1,
      default: 2,
      description: 'A group should have from 1 to this many of the rare outcome. Failing that, the nearest is taken.',
    }),
    pool: Type.Integer({ minimum: 2, default: 64, description: 'The problems that are tried.' }),
    ...probingOptions(1),
    success_threshold: successOption,
  }),
  blind: true,
  create: ({ pairs, band, success_threshold: threshold, ...probing }, context) =>
    probingSampler(
      {
        ...probing,
        part: 'the sampler "rare-outcomes"',
        measure: (group) => passRateOf(group, threshold) ?? 0,
        choose: (rates, { group }) => rarePairs(rates, pairs, group, band),
      },
      context,
    ),
});
