import type { Objective } from '../../model/types.js';
import { mean } from '../../util/numbers.js';
import { Count, definePart, NonNegative, Options } from '../define.js';
import type { Rollout, RolloutStep, Slot } from '../seams.js';
import { ownValues, writtenCount } from '../shared/batch/response-mask.js';
import { byGroup } from '../shared/generation/slots.js';
import { requireRollouts } from '../shared/preflight.js';

/** The least that 1 - p is taken to be. A token that is surer than that has no gradient. */
const LEAST_DOUBT = 1e-6;

/** The mean over the rollouts of each one's mean -ln(1 - p), on the tokens that the policy wrote. */
export function unlikelihood(rollouts: readonly Pick<Rollout, 'tokens' | 'written'>[]): Objective {
  const lengths = rollouts.map(writtenCount);
  return ({ sequence, token }, { logProbs }, gradients) => {
    let total = 0;
    logProbs.forEach((logProb, at) => {
      if (rollouts[sequence[at]!]!.written?.[token[at]!] === 0) return;
      const [share, doubt] = [1 / (rollouts.length * lengths[sequence[at]!]!), -Math.expm1(logProb)];
      total -= share * Math.log(Math.max(doubt, LEAST_DOUBT));
      if (doubt > LEAST_DOUBT) gradients.logProbs[at]! += (share * (1 - doubt)) / doubt;
    });
    return total;
  };
}

export default definePart({
  seam: 'rollout',
  type: 'forgetting',
  summary:
    'Samples half of each group and, once entropy is low, samples the rest from weights that took a step away from that ' +
    "half. The step is then undone, and the rest's ratios are to those weights. Logs `rollout/forgot`, 1 or 0.",
  formula: 'one step of plain SGD on the mean of -ln(1 - p) over the first half',
  source: 'EEPO: Exploration-Enhanced Policy Optimization via Sample-Then-Forget (Chen et al. 2025)',
  options: Options({
    lr: NonNegative(3e-3, "That step's."),
    entropy: NonNegative(0.3, "It acts while the first halves' is below this."),
    window: Count(3, 'The batches that the entropy is averaged over.'),
  }),
  blind: true,
  create({ lr, entropy, window }) {
    const part: RolloutStep & { state: { entropies: number[] } } = {
      state: { entropies: [] },
      preflight: (setting) => void requireRollouts(setting, 'the rollout "forgetting"', 2),
      async generate(slots, next, context) {
        const half = (own: Slot[]): number => Math.ceil(own.length / 2);
        const groups = byGroup(slots);
        const first = await next(
          groups.flatMap((own) => own.slice(0, half(own))),
          context,
        );
        const rest = groups.flatMap((own) => own.slice(half(own)));
        if (first.length === 0) return first;
        const { state } = part;
        state.entropies = [...state.entropies, mean(first.flatMap((one) => ownValues(one.entropies, one)))].slice(
          -window,
        );
        const forgets = mean(state.entropies) < entropy;
        context.log('rollout/forgot', Number(forgets), 'max');
        if (!forgets) return [...first, ...(await next(rest, context))];
        const policy = await context.model('policy');
        const step = { temperature: context.rollout.temperature, lr };
        const others = await policy.afterStep!(first, unlikelihood(first), step, () => next(rest, context));
        return [...first, ...others.map((rollout) => ({ ...rollout, offPolicy: true }))];
      },
    };
    return part;
  },
});
