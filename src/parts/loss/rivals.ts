import type { ModelHandle } from '../../model/types.js';
import { logisticLoss, sigmoid } from '../../util/logistic.js';
import { sum } from '../../util/numbers.js';
import { definePart, NonNegative, Options, Positive } from '../define.js';
import type { Example } from '../seams.js';
import { ownValues } from '../shared/batch/response-mask.js';
import { rivalOf } from '../shared/generation/rivals.js';
import { warnIfUniformGroupsAreDropped } from '../shared/idle.js';
import { sequenceSlopes } from '../shared/losses/objectives.js';
import { requireRollouts } from '../shared/preflight.js';

const PART = 'the loss "rivals"';

export default definePart({
  seam: 'loss',
  type: 'rivals',
  summary:
    'Raises each right rollout above the wrong one that the rollout `with-feedback` paired it with, each after the ' +
    'feedback that it was sampled with. Logs `<name>/pairs`.',
  formula:
    'the sum of -log sigmoid(beta d) / rollouts in the batch, where d is log(p / reference p) of the right one less that of the wrong',
  source: 'MulFeRL (2026)',
  options: Options({
    beta: Positive(0.1, 'Higher stays nearer the reference.'),
    weight: NonNegative(1, 'Its coefficient.'),
  }),
  create: ({ beta, weight }, own) => ({
    scope: 'token',
    models: ['reference'],
    preflight(setting) {
      requireRollouts(setting, PART);
      warnIfUniformGroupsAreDropped(setting, own, PART);
    },
    async prepare(batch, context) {
      const beaten = ({ rollout }: Example) => rivalOf(rollout!, context.rollouts!);
      const winners = batch.filter((example) => beaten(example) && example.weight !== 0);
      const examples = winners.flatMap((winner): Example[] => {
        const { context: ids, tokens, written: mask } = beaten(winner)!;
        return [winner, { context: ids, tokens, mask, group: winner.group }];
      });
      const logProbsOf = async (model: ModelHandle): Promise<number[]> =>
        (await model.score(examples, { temperature: context.temperature })).map(({ logProbs }, index) =>
          sum(ownValues([...logProbs], { written: examples[index]!.mask })),
        );
      const now = await logProbsOf(await context.model('policy'));
      const anchors = await logProbsOf(await context.model('reference'));
      const logRatio = (index: number): number => now[index]! - anchors[index]!;
      const pairs = winners.map((winner, at) => ({
        logit: beta * (logRatio(2 * at) - logRatio(2 * at + 1)),
        share: (weight * (winner.weight ?? 1)) / batch.length,
      }));
      // The derivative is the same for every token of a completion.
      const slopes = pairs.flatMap(({ logit, share }) => [-1, 1].map((sign) => sign * share * beta * sigmoid(-logit)));
      return {
        examples,
        offset: sum(pairs.map(({ logit, share }) => share * logisticLoss(logit, 1))),
        touches: (index) => slopes[index] !== 0,
        objective: sequenceSlopes(slopes, examples),
        metrics: () => ({ [`${own.name}/pairs`]: winners.length }),
      };
    },
  }),
});
