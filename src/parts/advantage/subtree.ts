import { range } from '../../util/collections.js';
import { mean } from '../../util/numbers.js';
import { definePart, NonNegative, Options } from '../define.js';
import { totalReward } from '../shared/batch/total.js';
import { segmentsOf, segmentsOption } from '../shared/generation/segments.js';

export default definePart({
  seam: 'advantage',
  type: 'subtree',
  summary:
    "Values each segment of a tree of rollouts by the mean reward of the leaves under it. A prompt is its group's root.",
  formula: 'A = global * (V(segment) - V(root)) + local * (V(segment) - V(parent))',
  source: 'TreeRL (Hou et al. 2025)',
  options: Options({
    global: NonNegative(1, "The weight of its lead over the group's mean."),
    local: NonNegative(1, 'The weight of its lead over the segment before it.'),
    segments: segmentsOption,
  }),
  blind: true,
  create: ({ global, local, segments }) => ({
    estimate: (groups) =>
      groups.flatMap((group) => {
        const advantages = group.map(({ tokens }) => new Float32Array(tokens.length));
        // Counted from one of them, so that equal rewards give exact zeros.
        const rewards = group.map((rollout) => totalReward(rollout)! - totalReward(group[0]!)!);
        const valueOf = (members = range(group.length)): number => mean(members.map((index) => rewards[index]!));
        const root = valueOf();
        for (const { parent, start, end, members } of segmentsOf(group, segments)) {
          const value = valueOf(members);
          const advantage = global * (value - root) + local * (value - valueOf(parent?.members));
          for (const index of members) advantages[index]!.fill(advantage, start, end);
        }
        return advantages;
      }),
  }),
});
