import { groupBy } from '../../util/collections.js';
import { UserError } from '../../util/errors.js';
import { mean } from '../../util/numbers.js';
import { Choice, definePart, Options } from '../define.js';
import { discounted, gammaOption } from '../shared/batch/discount.js';
import { totalReward } from '../shared/batch/total.js';

export default definePart({
  seam: 'advantage',
  type: 'returns',
  summary: "Gives each token the rewards from there to its rollout's end. One rollout of each prompt is enough.",
  formula: 'A[t] = r[t] + gamma r[t + 1] + gamma^2 r[t + 2] + ... - baseline',
  source: 'REINFORCE (Williams 1992); ReMax (Li et al. 2023) for the baseline',
  options: Options({
    gamma: gammaOption,
    baseline: Choice(['none', 'probe', 'mean'], {
      default: 'none',
      description:
        "`probe` is the reward of the prompt's probe, such as `rollout.greedy` makes. Where that is missing, the " +
        "group gets zeros. `mean` is the group's mean of whole rewards.",
    }),
  }),
  blind: true,
  create: ({ gamma, baseline }) => ({
    reads: baseline === 'probe' ? ['reward', 'token-rewards', 'probes'] : undefined,
    traits: baseline === 'mean' ? [] : ['ignores-peers'],
    estimate(groups, context) {
      const rollouts = groups.flat();
      if (baseline === 'none') return discounted(rollouts, gamma);
      const probes = context.rollouts.filter(({ origin }) => origin === 'probe');
      const byGroup = groupBy(baseline === 'mean' ? rollouts : probes, ({ group }) => group);
      const baselines = rollouts.map(({ group }) => {
        const own = byGroup.get(group);
        if (!own) throw new UserError('the baseline "probe" needs a rollout part that gives each prompt a probe.');
        return mean(own.flatMap((peer) => totalReward(peer) ?? []));
      });
      const advantages = discounted(rollouts, gamma, { baselines });
      return advantages.map((own, index) => (Number.isNaN(baselines[index]) ? own.fill(0) : own));
    },
  }),
});
