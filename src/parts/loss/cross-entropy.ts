import { UserError } from '../../util/errors.js';
import { sum } from '../../util/numbers.js';
import { definePart, NonNegative, Options, Positive, Type } from '../define.js';
import { succeeds } from '../shared/batch/success.js';
import { weightedLikelihood } from '../shared/losses/objectives.js';
import { aggregateOption, countedTokens, gather, tokenWeights } from '../shared/losses/tokens.js';

/** Of the softmax over just these log-probabilities, the first of which is the largest. */
function entropyAmong(logProbs: Float32Array): number {
  let [mass, surprise] = [0, 0];
  for (const logProb of logProbs) {
    const odds = Math.exp(logProb - logProbs[0]!);
    mass += odds;
    if (odds > 0) surprise += odds * (logProbs[0]! - logProb);
  }
  return Math.log(mass) + surprise / mass;
}

const entropyWeightOption = Options(
  {
    top: Type.Integer({ minimum: 2, default: 20, description: 'The entropy is among this many most probable ids.' }),
    scale: Positive(3, 'The entropy that earns a weight of 1.'),
    power: NonNegative(1, '0 is the plain loss.'),
  },
  {
    description:
      'Weighs each token by (entropy / scale)^power, with no gradient through the weight, so that the model is ' +
      'hardly moved where it is sure. Logs the mean as `<name>/weight`.',
  },
);

export default definePart({
  seam: 'loss',
  type: 'cross-entropy',
  summary: "Raises the likelihood of each example's tokens: the loss of an `sft` stage.",
  formula: '-log p',
  options: Options({
    aggregate: aggregateOption,
    entropy_weight: Type.Optional(entropyWeightOption),
    weight: Type.Optional(Type.Number({ minimum: 0, description: 'Its coefficient; 1 by default.' })),
    only_right: Type.Optional(
      Type.Boolean({ description: 'In an `rl` stage, counts only the rollouts whose main reward is at least 0.5.' }),
    ),
  }),
  blind: true,
  conflict(_options, { type }) {
    const why = "would teach the rejected completions too. Set the preference loss's sft_weight instead.";
    if (type === 'dpo') return { problem: `in a stage of type dpo, the cross-entropy loss ${why}`, at: 'type' };
  },
  create: ({ aggregate, entropy_weight: byEntropy, weight: coefficient = 1, only_right: onlyRight }, { name }) => ({
    scope: 'token',
    imitates: true,
    reads: onlyRight ? ['outcome'] : [],
    readout: { alternatives: byEntropy?.top },
    preflight({ rollout }) {
      if (!rollout && onlyRight) throw new UserError('only_right needs a stage of type rl.');
      if (rollout && byEntropy)
        throw new UserError('entropy_weight needs a stage of type sft: in an rl stage it would imitate every rollout.');
    },
    prepare(examples, { maxTokens }) {
      const counted = examples.map((example) =>
        onlyRight && !succeeds(example.rollout!, 0.5)
          ? { ...example, mask: new Uint8Array(example.tokens.length) }
          : example,
      );
      const weights = tokenWeights(counted, aggregate, coefficient, maxTokens);
      const plain = {
        touches: (index: number) => coefficient > 0 && counted[index] === examples[index],
        objective: weightedLikelihood(weights),
      };
      if (!byEntropy) return plain;
      let factors = 0;
      return {
        ...plain,
        objective(slice, { logProbs, alternativeLogProbs }, gradients) {
          const width = alternativeLogProbs!.length / logProbs.length;
          return gather(slice, weights).reduce((loss, weight, at) => {
            if (weight === 0) return loss;
            const top = alternativeLogProbs!.subarray(at * width, at * width + Math.min(width, byEntropy.top));
            const factor = (entropyAmong(top) / byEntropy.scale) ** byEntropy.power;
            factors += factor;
            gradients.logProbs[at]! -= factor * weight;
            return loss - factor * weight * logProbs[at]!;
          }, 0);
        },
        metrics: () => ({ [`${name}/weight`]: factors / sum(examples.map(countedTokens)) }),
      };
    },
  }),
});
