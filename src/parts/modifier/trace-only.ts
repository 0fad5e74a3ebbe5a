import { definePart, Options } from '../define.js';
import { forcedAnswerOf, likelihoodRewardOption, requireLikelihoodReward } from '../shared/rewards/scored-answers.js';

export default definePart({
  seam: 'modifier',
  type: 'trace-only',
  summary: "Zeroes the advantages of a completion's own final answer, which a likelihood reward never reads.",
  options: Options({ reward: likelihoodRewardOption }),
  create: ({ reward }) => ({
    reads: [`score:${reward}`],
    preflight: (setting) => requireLikelihoodReward(setting, reward, 'the modifier "trace-only"'),
    modify: (_advantages, groups) =>
      groups.flat().map((rollout) => rollout.advantages!.fill(0, forcedAnswerOf(rollout, reward)?.trace ?? Infinity)),
  }),
});
