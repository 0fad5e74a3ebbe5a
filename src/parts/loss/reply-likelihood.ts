import type { TokenOutputs } from '../../model/types.js';
import { range } from '../../util/collections.js';
import { logisticLoss, sigmoid } from '../../util/logistic.js';
import { sum } from '../../util/numbers.js';
import { Choice, definePart, Options, Positive } from '../define.js';
import { comparisonsOf, trainedScorer, weightOption } from '../shared/scorer/example.js';

/** The last token of a scorer's example is a filler. */
const logProbOf = ({ logProbs }: TokenOutputs): number => sum(logProbs.subarray(0, -1));

export default definePart({
  seam: 'loss',
  type: 'reply-likelihood',
  summary: "Keeps a reward model's trunk a language model, by training the language head on the same pairs.",
  formula:
    "with c and r the completions' summed log-probabilities: sigmoid = -log sigmoid(beta c); sft = -c; pair = -log sigmoid(beta (c - r)); dpo is pair with each less the reference's",
  source: 'Regularizing Hidden States Enables Learning Generalizable Reward Model for LLMs (Yang et al. 2024)',
  options: Options({
    weight: weightOption,
    objective: Choice(['sigmoid', 'sft', 'pair', 'dpo'], { default: 'sigmoid', description: 'See the formula.' }),
    beta: Positive(0.1, 'Scales the log-probabilities.'),
  }),
  create: ({ weight, objective, beta }, { name }) => ({
    scope: 'group',
    models: objective === 'dpo' ? ['reference'] : [],
    preflight: (setting) => void trainedScorer(setting, name, 'pairs'),
    async prepare(examples, context) {
      const anchors =
        objective === 'dpo' ? await (await context.model('reference')).score(examples, { temperature: 1 }) : undefined;
      const logProbs = range(examples.length).map(
        (at) => logProbOf(context.current![at]!) - (anchors ? logProbOf(anchors[at]!) : 0),
      );
      const pairs = comparisonsOf(examples);
      const against = Number(objective === 'pair' || objective === 'dpo');
      const slopes = examples.map(() => 0);
      let total = 0;
      for (const [chosen, rejected] of pairs) {
        const lead = logProbs[chosen]! - against * logProbs[rejected]!;
        const [value, slope] =
          objective === 'sft' ? [-lead, -1] : [logisticLoss(beta * lead, 1), beta * (sigmoid(beta * lead) - 1)];
        total += value / pairs.length;
        slopes[chosen]! += (weight * slope) / pairs.length;
        slopes[rejected]! -= (against * weight * slope) / pairs.length;
      }
      return {
        offset: weight * total,
        touches: (index) => slopes[index] !== 0,
        objective({ sequence, token }, _, gradients) {
          sequence.forEach((index, at) => {
            if (token[at]! < examples[index]!.tokens.length - 1) gradients.logProbs[at]! += slopes[index]!;
          });
          return 0;
        },
        metrics: () => ({ likelihood_loss: total }),
      };
    },
  }),
});
