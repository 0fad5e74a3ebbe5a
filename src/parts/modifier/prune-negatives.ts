import { definePart, NonNegative, Options } from '../define.js';
import { meanAdvantage } from '../shared/batch/replay.js';
import { highest, without } from '../shared/batch/select.js';

export default definePart({
  seam: 'modifier',
  type: 'prune-negatives',
  summary:
    'Drops the rollouts of the lowest advantage while the negative ones far outnumber the positive, those that an ' +
    'earlier modifier replays included. Logs `<name>/dropped`.',
  source: 'MobileRL (Xu et al. 2025)',
  options: Options({
    ratio: NonNegative(2, 'The most negative rollouts for each positive one.'),
  }),
  blind: true,
  create: ({ ratio }, { name }) => ({
    reads: ['advantages'],
    last: true,
    keep(groups, context) {
      const rollouts = groups.flat();
      const allowed = Math.floor(ratio * rollouts.filter((rollout) => meanAdvantage(rollout) > 0).length);
      const negative = rollouts.filter((rollout) => meanAdvantage(rollout) < 0);
      const dropped = new Set(highest(negative, meanAdvantage).slice(allowed));
      context.log(`${name}/dropped`, dropped.size);
      return without(groups, dropped);
    },
  }),
});
