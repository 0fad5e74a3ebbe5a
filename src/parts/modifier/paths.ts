import { Random } from '../../util/random.js';
import { definePart, NonNegative, OptionalCount, Options } from '../define.js';
import { chosenIn } from '../shared/batch/select.js';
import { succeeds, successOption } from '../shared/batch/success.js';
import { segmentsOf, segmentsOption } from '../shared/generation/segments.js';

export default definePart({
  seam: 'modifier',
  type: 'paths',
  summary: "Trains on some of a tree's paths from root to leaf, and damps the segments that several of them share.",
  formula: 'A / (trained paths through the segment)^power',
  source: 'TreeRL (Hou et al. 2025)',
  options: Options({
    keep: OptionalCount('Paths drawn at random from each group, with a right one if there is any. By default, all.'),
    power: NonNegative(0.5, 'At 1, a shared segment counts only once.'),
    segments: segmentsOption,
    success_threshold: successOption,
  }),
  blind: true,
  create: ({ keep, power, segments, success_threshold: threshold }, { seed }) => ({
    keep: (groups, { step }) =>
      chosenIn(groups, (group) => {
        const order = new Random(seed, 'paths', step, group[0]!.group).shuffled(group);
        const right = order.find((rollout) => succeeds(rollout, threshold));
        const drawn = order.slice(0, keep);
        return right && !drawn.includes(right) ? drawn.with(-1, right) : drawn;
      }),
    modify(advantages, groups) {
      for (const group of groups) {
        for (const { start, end, members } of segmentsOf(group, segments)) {
          for (const own of members.map((index) => group[index]!.advantages!))
            for (let at = start; at < end; at++) own[at]! /= members.length ** power;
        }
      }
      return advantages;
    },
  }),
});
