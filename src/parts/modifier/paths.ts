import { Random } from '../../util/random.js';
import { Options, Type } from '../../util/schema.js';
import { definePart } from '../define.js';
import { segmentsOf, segmentsOption } from '../shared/generation/segments.js';
import { succeeds, successOption } from '../shared/batch/success.js';

export default definePart({
  seam: 'modifier',
  type: 'paths',
  summary: "Trains on some of a tree's paths from root to leaf, and damps the segments that several of them share.",
  formula: 'A / (trained paths through the segment)^power',
  source: 'TreeRL (Hou et al. 2025)',
  options: Options({
    keep: Type.Optional(
      Type.Integer({
        minimum: 1,
        description: 'Paths drawn at random from each group, with a right one if there is any. By default, all.',
      }),
    ),
    power: Type.Number({ minimum: 0, default: 0.5, description: 'At 1, a shared segment counts only once.' }),
    segments: segmentsOption,
    success_threshold: successOption,
  }),
  create: ({ keep, power, segments, success_threshold: threshold }, { seed }) => ({
    select: (_advantages, groups, { step }) =>
      groups.flatMap((group) => {
        const order = [...new Random(seed, 'paths', step, group[0]!.group).permutation(group.length)];
        const right = order.find((index) => succeeds(group[index]!, threshold));
        const drawn = order.slice(0, keep);
        if (right !== undefined && !drawn.includes(right)) drawn[drawn.length - 1] = right;
        return group.map((_, index) => drawn.includes(index));
      }),
    modify(advantages, groups) {
      let first = 0;
      for (const group of groups) {
        for (const { start, end, members } of segmentsOf(group, segments)) {
          for (const own of members.map((index) => advantages[first + index]!))
            for (let at = start; at < end; at++) own[at]! /= members.length ** power;
        }
        first += group.length;
      }
      return advantages;
    },
  }),
});
