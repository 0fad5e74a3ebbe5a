import { definePart, Options, Type } from '../define.js';
import { aggregateOption, gather, tokenWeights } from '../shared/losses/tokens.js';

export default definePart({
  seam: 'loss',
  type: 'entropy',
  summary: "A bonus for the entropy of each token's whole distribution, which keeps the policy exploring.",
  formula: '-weight * entropy',
  options: Options({
    weight: Type.Number({ default: 0.001, description: 'Its coefficient. A negative one lowers entropy.' }),
    aggregate: aggregateOption,
  }),
  blind: true,
  regulariser: true,
  create: ({ weight, aggregate }) => ({
    scope: 'token',
    prepare(examples, { maxTokens }) {
      const weights = tokenWeights(examples, aggregate, weight, maxTokens);
      return {
        touches: () => weight !== 0,
        objective: (slice, { entropies }, gradients) =>
          gather(slice, weights).reduce((loss, own, at) => {
            gradients.entropies[at]! -= own;
            return loss - own * entropies[at]!;
          }, 0),
      };
    },
  }),
});
