import { definePart, NonNegative, Options } from '../define.js';
import { weightedLikelihood } from '../shared/losses/objectives.js';
import { continuationOf } from '../shared/rewards/forced-answer.js';
import { forcedAnswerOf, likelihoodRewardOption, requireLikelihoodReward } from '../shared/rewards/scored-answers.js';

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
    reward: likelihoodRewardOption,
  }),
  create: ({ weight, reward }) => ({
    scope: 'token',
    reads: [`score:${reward}`],
    preflight: (setting) => requireLikelihoodReward(setting, reward, 'the loss "answer"'),
    prepare(examples) {
      const answered = examples.flatMap(({ rollout, group, weight: own = 1 }) => {
        const forced = forcedAnswerOf(rollout!, reward);
        if (!forced) return [];
        const weights = forced.slopes.map((slope) => (weight * own * slope) / examples.length);
        return { example: { ...continuationOf(rollout!, forced), group }, weights };
      });
      return {
        examples: answered.map(({ example }) => example),
        touches: (index) => answered[index]!.weights.some((own) => own !== 0),
        objective: weightedLikelihood(answered.map(({ weights }) => weights)),
      };
    },
  }),
});
