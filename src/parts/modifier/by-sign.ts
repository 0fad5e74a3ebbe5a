import { sum } from '../../util/numbers.js';
import { Choice, definePart, NonNegative, Options, Share, Type } from '../define.js';
import type { AdvantageModifier, Group, StepContext } from '../seams.js';
import { ownValues } from '../shared/batch/response-mask.js';

/** Of the tokens that the policy wrote. */
function negativeShare(groups: readonly Group[]): number {
  const written = groups.flat().map((rollout) => ownValues([...rollout.advantages!], rollout));
  const negative = written.map((own) => own.filter((advantage) => advantage < 0));
  return sum(negative.map(({ length }) => length)) / sum(written.map(({ length }) => length));
}

export default definePart({
  seam: 'modifier',
  type: 'by-sign',
  summary: 'Weighs positive and negative advantages differently. Nothing is centred again, and no divisor changes.',
  formula: 'A * (positive if A >= 0, else negative)',
  options: Options({
    positive: NonNegative(1, 'The factor where the advantage is at least 0.'),
    negative: NonNegative(1, 'The factor where it is below 0.'),
    scales: Choice(['advantage', 'loss'], {
      default: 'advantage',
      description: "Each token's advantage, or a rollout's whole loss, KL included, by the sign of its mean advantage.",
    }),
    balance: Type.Boolean({
      default: false,
      description: "Divides each factor by its sign's share of the tokens, so that each sign has its own token mean.",
    }),
    until: Share(1, 'The share of the steps in which it acts, from the first.'),
  }),
  blind: true,
  create({ positive, negative, scales, balance, until }): AdvantageModifier {
    function factorFor(groups: readonly Group[], { step, totalSteps }: StepContext) {
      if ((step - 1) / totalSteps >= until) return () => 1;
      const share = balance ? negativeShare(groups) : 0;
      // A sign that no written token has is left unbalanced.
      const [up, down] = [positive / (1 - share || 1), negative / (share || 1)];
      return (advantage: number) => (advantage >= 0 ? up : down);
    }
    if (scales === 'loss') {
      return {
        reads: ['advantages'],
        weigh(_advantages, groups, context) {
          const factor = factorFor(groups, context);
          return groups.flat().map((rollout) => factor(sum(ownValues([...rollout.advantages!], rollout))));
        },
      };
    }
    return {
      modify(advantages, groups, context) {
        const factor = factorFor(groups, context);
        return advantages.map((own) => own.map((advantage) => advantage * factor(advantage)));
      },
    };
  },
});
