import { mean } from '../../util/numbers.js';
import { definePart, Options, Share } from '../define.js';
import { ownValues } from '../shared/batch/response-mask.js';
import { inTraining } from '../shared/rewards/training.js';

export default definePart({
  seam: 'reward',
  type: 'confidence',
  summary:
    "The geometric mean of the probabilities that a completion's tokens were sampled with. Only in training. Logs the share " +
    'of completions at the floor as `<name>/floored`.',
  formula: 'max(floor, exp(mean log p))',
  options: Options({ floor: Share(0, 'The least score.') }),
  onHeldOut: false,
  create: ({ floor }, { name }) => ({
    range: [0, 1],
    score(completions, context) {
      const { rollouts } = inTraining(name, completions, context);
      const confidences = rollouts.map((rollout) => Math.exp(mean(ownValues(rollout.logProbs, rollout))));
      context.log?.(`${name}/floored`, mean(confidences.map((confidence) => Number(confidence < floor))));
      return confidences.map((confidence) => Math.max(floor, confidence));
    },
  }),
});
