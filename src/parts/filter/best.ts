import { mean } from '../../util/numbers.js';
import { definePart, OptionalCount, Options, Type } from '../define.js';
import type { Group } from '../seams.js';
import { mostBalanced, quotaOptions, ranked, withinQuota } from '../shared/batch/balance.js';
import { succeeds, successOption } from '../shared/batch/success.js';

export default definePart({
  seam: 'filter',
  type: 'best',
  summary:
    "Keeps each group's best rollouts by reward, each text once, for a loss to imitate. Logs `<name>/kept`, the " +
    'number for each prompt.',
  formula: 'balance = min(right / balance, 1) * right / kept, for each prompt',
  source: 'RAFT (Dong et al. 2023); B-STaR (Zeng et al. 2024) for fill and balance',
  options: Options({
    ...quotaOptions,
    only_right: Type.Boolean({ default: false, description: 'Never keeps a wrong rollout, even the best there is.' }),
    balance: OptionalCount(
      'The right rollouts that are enough for a prompt. Keeps only rewards above the threshold, from -1 to 1, that ' +
        'gives the batch the highest mean balance. Logs `<name>/threshold` and `<name>/balance`.',
    ),
    success_threshold: successOption,
  }),
  blind: true,
  create: ({ only_right: onlyRight, balance: enough, ...settings }, { name }) => ({
    reads: onlyRight || enough !== undefined ? ['reward', 'outcome'] : ['reward'],
    keep(groups, context) {
      const eligible = (group: Group): Group =>
        group.filter((rollout) => !onlyRight || succeeds(rollout, settings.success_threshold));
      const candidates = groups.map((group) => ranked(eligible(group)));
      const tuned = enough === undefined ? undefined : mostBalanced(candidates, { ...settings, enough });
      const selected = tuned?.selected ?? withinQuota(candidates, settings);
      if (tuned) {
        context.log(`${name}/threshold`, tuned.threshold);
        context.log(`${name}/balance`, tuned.balance);
      }
      context.log(`${name}/kept`, mean(selected.map(({ length }) => length)));
      return selected;
    },
  }),
});
