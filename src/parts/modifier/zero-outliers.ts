import { mean } from '../../util/numbers.js';
import { definePart, Options, Positive } from '../define.js';
import { ownValues } from '../shared/batch/response-mask.js';

export default definePart({
  seam: 'modifier',
  type: 'zero-outliers',
  summary:
    'Sets outsize advantages to 0, such as that of the one odd reward in a batch. Logs their share as `outliers`.',
  source: 'R1-Reward (Zhang et al. 2025)',
  options: Options({
    limit: Positive(3, 'The largest size that is kept. After `whiten`, it is in standard deviations.'),
  }),
  blind: true,
  create: ({ limit }) => ({
    modify(advantages, groups, context) {
      const isOutlier = (advantage: number): boolean => !(Math.abs(advantage) <= limit);
      const written = groups.flat().flatMap((rollout) => ownValues([...rollout.advantages!], rollout));
      context.log('outliers', mean(written.map((advantage) => Number(isOutlier(advantage)))));
      return advantages.map((own) => own.map((advantage) => (isOutlier(advantage) ? 0 : advantage)));
    },
  }),
});
