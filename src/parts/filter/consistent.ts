import { UserError } from '../../util/errors.js';
import { clamp, mean } from '../../util/numbers.js';
import { Options, Type } from '../../util/schema.js';
import { definePart } from '../define.js';
import { requireRollouts } from '../shared/preflight.js';
import type { Group, ScoredRollout } from '../seams.js';
import { requireStepReward, stepRewardOption } from '../shared/steps/source.js';
import { signalsOf } from '../shared/steps/summaries.js';
import { succeeds, successOption } from '../shared/batch/success.js';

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
    share: Type.Number({
      exclusiveMinimum: 0,
      maximum: 1,
      default: 0.5,
      description: 'How much of a group is kept. It is rounded, and never less than two rollouts.',
    }),
    min_steps: Type.Integer({ minimum: 1, default: 2, description: 'Fewer steps are too few.' }),
    max_steps: Type.Integer({ minimum: 1, default: 30, description: 'More steps are too many.' }),
    success_threshold: successOption,
  }),
  create({ reward, share, min_steps: fewest, max_steps: most, success_threshold: threshold }, { name }) {
    if (fewest > most) throw new UserError(`filters.${name}.min_steps is above its max_steps.`);

    /** Least consistent first. `sign` is 1 for right rollouts, and -1 for wrong ones. */
    function ranked(rollouts: Group, sign: number): ScoredRollout[] {
      const rated = rollouts.map((rollout) => {
        const scores = signalsOf(rollout.scores[reward]!, reward)?.filter((score) => score !== null) ?? [];
        const regular = Number(scores.length >= fewest && scores.length <= most);
        return { rollout, regular, agreement: scores.length > 0 ? sign * mean(scores) : -Number.MAX_VALUE };
      });
      return rated.sort((a, b) => a.regular - b.regular || a.agreement - b.agreement).map(({ rollout }) => rollout);
    }

    function thinned(group: Group): Group {
      const right = group.filter((rollout) => succeeds(rollout, threshold));
      const wrong = group.filter((rollout) => !succeeds(rollout, threshold));
      const excess = Math.max(0, group.length - Math.max(2, Math.round(share * group.length)));
      const ofRight = clamp(roundHalfToEven((right.length - wrong.length + excess) / 2), 0, excess);
      const dropped = new Set([...ranked(right, 1).slice(0, ofRight), ...ranked(wrong, -1).slice(0, excess - ofRight)]);
      return group.filter((rollout) => !dropped.has(rollout));
    }

    return {
      reads: ['outcome', `steps:${reward}`],
      preflight(setting) {
        requireStepReward(setting.rewards, reward, `filters.${name}`);
        requireRollouts(setting, `filters.${name}`, 3);
      },
      keep: (groups) => groups.map(thinned),
    };
  },
});
