import { definePart, Options } from '../define.js';
import { probeOf, probingRewardOption, requireProbingReward } from '../shared/rewards/scored-answers.js';

export default definePart({
  seam: 'modifier',
  type: 'trace-only',
  summary: "Zeroes the advantages of a reply's own final answer, which a likelihood reward never reads.",
  options: Options({ reward: probingRewardOption }),
  create: ({ reward }) => ({
    reads: [`score:${reward}`],
    preflight: (setting) => requireProbingReward(setting, reward, 'the modifier "trace-only"'),
    modify: (_advantages, groups) =>
      groups.flat().map((rollout) => rollout.advantages!.fill(0, probeOf(rollout, reward)?.trace ?? Infinity)),
  }),
});
