import { definePart, NonNegative, Options } from '../define.js';
import { weightedLikelihood } from '../shared/losses/objectives.js';
import { continuationOf } from '../shared/rewards/answer-probe.js';
import { probeOf, probingRewardOption, requireProbingReward } from '../shared/rewards/scored-answers.js';

export default definePart({
  seam: 'loss',
  type: 'answer',
  summary:
    "The gradient that a likelihood reward has in the policy's own weights: cross-entropy on the gold answer after each " +
    "trace, with each token weighed by the reward's slope there when it was scored.",
  formula: '-weight * mean over rollouts of sum of slope * log p(gold token)',
  source: 'VeriFree (Zhou et al. 2025); JEPO (Tang et al. 2025)',
  options: Options({
    weight: NonNegative(1, 'Its coefficient. 0 leaves it out.'),
    reward: probingRewardOption,
  }),
  create: ({ weight, reward }) => ({
    scope: 'token',
    reads: [`score:${reward}`],
    preflight: (setting) => requireProbingReward(setting, reward, 'the loss "answer"'),
    prepare(examples) {
      const probed = examples.flatMap(({ rollout, group, weight: own = 1 }) => {
        const probe = probeOf(rollout!, reward);
        if (!probe) return [];
        const weights = probe.slopes.map((slope) => (weight * own * slope) / examples.length);
        return { example: { ...continuationOf(rollout!, probe), group }, weights };
      });
      return {
        examples: probed.map(({ example }) => example),
        touches: (index) => probed[index]!.weights.some((own) => own !== 0),
        objective: weightedLikelihood(probed.map(({ weights }) => weights)),
      };
    },
  }),
});
