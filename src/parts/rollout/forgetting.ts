import type { Objective } from '../../model/types.js';
import { mean } from '../../util/numbers.js';
import { Options, Type } from '../../util/schema.js';
import { definePart } from '../define.js';
import { requireRollouts } from '../shared/preflight.js';
import type { Rollout, RolloutStrategy } from '../seams.js';
import { sampleRollouts } from '../shared/generation/sample.js';
import { inGroupOrder, slotsOf } from '../shared/generation/slots.js';

/** The least that 1 - p is taken to be. A token that is surer than that has no gradient. */
const LEAST_DOUBT = 1e-6;

/** The mean over the rollouts of each one's mean -ln(1 - p). */
export function unlikelihood(rollouts: readonly Pick<Rollout, 'tokens'>[]): Objective {
  return ({ sequence }, { logProbs }, gradients) => {
    let total = 0;
    logProbs.forEach((logProb, at) => {
      const [share, doubt] = [1 / (rollouts.length * rollouts[sequence[at]!]!.tokens.length), -Math.expm1(logProb)];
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
    lr: Type.Number({ minimum: 0, default: 3e-3, description: "That step's." }),
    entropy: Type.Number({ minimum: 0, default: 0.3, description: "It acts while the first halves' is below this." }),
    window: Type.Integer({ minimum: 1, default: 3, description: 'The batches that the entropy is averaged over.' }),
  }),
  create({ lr, entropy, window }, { seed }) {
    const strategy: RolloutStrategy & { state: { entropies: number[] } } = {
      state: { entropies: [] },
      preflight: (setting) => void requireRollouts(setting, 'the rollout "forgetting"', 2),
      async rollOut(prompts, settings, context) {
        const policy = await context.model('policy');
        const half = Math.ceil(settings.group / 2);
        const sample = (count: number, from: number): Promise<Rollout[]> => {
          const slots = prompts.flatMap((prompt) => slotsOf(prompt, count, seed, context.step, from));
          return sampleRollouts(policy, slots, settings, context);
        };
        const first = await sample(half, 0);
        const { state } = strategy;
        state.entropies = [...state.entropies, mean(first.flatMap(({ entropies }) => entropies))].slice(-window);
        const forgets = mean(state.entropies) < entropy;
        context.log('rollout/forgot', Number(forgets));
        const sampleRest = (): Promise<Rollout[]> => sample(settings.group - half, half);
        if (!forgets) return inGroupOrder([...first, ...(await sampleRest())]);
        const step = { temperature: settings.temperature, lr };
        const rest = await policy.afterStep!(first, unlikelihood(first), step, sampleRest);
        return inGroupOrder([...first, ...rest.map((rollout) => ({ ...rollout, offPolicy: true }))]);
      },
    };
    return strategy;
  },
});
