import { UserError } from '../../util/errors.js';
import { clamp, mean } from '../../util/numbers.js';
import { Count, definePart, Options } from '../define.js';
import type { Group } from '../seams.js';
import { bySuccess, highest, keptOf, keptShareOption, without } from '../shared/batch/select.js';
import { successOption } from '../shared/batch/success.js';
import { requireRollouts } from '../shared/preflight.js';
import { requireStepReward, stepRewardOption } from '../shared/steps/source.js';
import { signalsOf } from '../shared/steps/summaries.js';

const roundHalfToEven = (value: number): number => (value % 1 === 0.5 ? 2 * Math.round(value / 2) : Math.round(value));

export default definePart({
  seam: 'filter',
  type: 'consistent',
  summary:
    'Keeps the right rollouts whose steps score highest and the wrong ones whose steps score lowest, in numbers as ' +
    'equal as the group allows. A rollout with too few or too many scored steps goes first.',
  source: 'Beyond Correctness: Harmonizing Process and Outcome Rewards through RL Training (Ye et al. 2025)',
  options: Options({
    reward: stepRewardOption,
    share: keptShareOption,
    min_steps: Count(2, 'Fewer steps are too few.'),
    max_steps: Count(30, 'More steps are too many.'),
    success_threshold: successOption,
  }),
  create({ reward, share, min_steps: fewest, max_steps: most, success_threshold: threshold }, { name }) {
    if (fewest > most) throw new UserError(`filters.${name}.min_steps is above its max_steps.`);

    /** `sign` is 1 for right rollouts, and -1 for wrong ones. */
    const leastConsistent = (rollouts: Group, sign: number, count: number): Group =>
      highest(
        rollouts,
        (rollout) => {
          const scores = signalsOf(rollout.scores[reward]!, reward)?.filter((score) => score !== null) ?? [];
          const isIrregular = scores.length < fewest || scores.length > most;
          return [Number(isIrregular), scores.length > 0 ? -sign * mean(scores) : Number.MAX_VALUE];
        },
        count,
      );

    function excessOf(group: Group): Group {
      const [right, wrong] = bySuccess(group, threshold);
      const excess = Math.max(0, group.length - keptOf(group, share));
      const ofRight = clamp(roundHalfToEven((right.length - wrong.length + excess) / 2), 0, excess);
      return [...leastConsistent(right, 1, ofRight), ...leastConsistent(wrong, -1, excess - ofRight)];
    }

    return {
      reads: ['outcome', `steps:${reward}`],
      preflight(setting) {
        requireStepReward(setting.rewards, reward, `filters.${name}`);
        requireRollouts(setting, `filters.${name}`, 3);
      },
      keep: (groups) => without(groups, new Set(groups.flatMap(excessOf))),
    };
  },
});
