import { Choice, definePart, OptionalCount, Options } from '../define.js';
import { gradeEach } from '../shared/rewards/scoring.js';
import { sizeOf } from '../shared/rewards/size.js';

/** The length that earns a half where there is no limit. */
const HALF_PAID_LENGTH = 1000;

export default definePart({
  seam: 'reward',
  type: 'length',
  summary: 'Pays more for a shorter completion. Give it `when: outcome > 0`, or an empty completion earns the most.',
  formula: 'max(0, 1 − length / max); with no limit, 1 / (1 + length / 1000)',
  options: Options({
    unit: Choice(['tokens', 'words', 'characters'], {
      default: 'tokens',
      description: 'What to count. Text from a file has no tokens, and counts as one for every 4 bytes.',
    }),
    max: OptionalCount("The length that earns 0. For tokens, the rollouts' limit unless this is set."),
  }),
  create: ({ unit, max }) =>
    gradeEach([0, 1], (completion, { maxTokens }) => {
      const { count, label } = sizeOf(completion, unit);
      const limit = max ?? (unit === 'tokens' ? maxTokens : undefined);
      return limit === undefined
        ? { value: 1 / (1 + count / HALF_PAID_LENGTH), reason: `${label}, with no limit` }
        : { value: Math.max(0, 1 - count / limit), reason: `${label} of ${limit}` };
    }),
});
