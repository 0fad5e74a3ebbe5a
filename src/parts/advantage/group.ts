import { addon } from '../../device/native.js';
import { UserError } from '../../util/errors.js';
import { mean } from '../../util/numbers.js';
import { safeScale } from '../../util/scale.js';
import { Choice, definePart, NonNegative, Options, Type } from '../define.js';
import type { ScoredRollout } from '../seams.js';
import { offsetsOf } from '../shared/batch/ragged.js';
import { writtenCount } from '../shared/batch/response-mask.js';
import { totalReward } from '../shared/batch/total.js';

const BASELINES = ['mean', 'leave-one-out', 'length-weighted'] as const;
const SCALES = ['none', 'group', 'batch'] as const;

/** The rewards to compare, each with a value for every rollout. */
function signalsOf(rollouts: ScoredRollout[], perReward: boolean): { weight: number; values: (number | null)[] }[] {
  if (!perReward) return [{ weight: 1, values: rollouts.map(totalReward) }];
  if (rollouts.some(({ terms }) => !terms))
    throw new UserError('advantage.per_reward needs a mixer that gives its `terms`, such as "sum".');
  return (rollouts[0]?.terms ?? []).map(({ weight }, at) => ({
    weight,
    values: rollouts.map(({ terms }) => terms![at]!.value),
  }));
}

/** Rescales, in place, each stretch of `rewards` that is divided by its own deviation. */
function makeSafe(rewards: Float64Array, offsets: ArrayLike<number>): void {
  for (let at = 1; at < offsets.length; at++) {
    const own = rewards.subarray(offsets[at - 1], offsets[at]);
    const scale = safeScale(own);
    own.forEach((reward, index) => (own[index] = reward * scale));
  }
}

/** Of one rollout's advantages under each reward. It is positive only where both of a pair are. */
function synergyOf(advantages: number[]): number {
  const pairs = advantages.flatMap((a, at) =>
    advantages.slice(at + 1).map((b) => (a > 0 || b > 0 ? 1 : -1) * Math.tanh(a * b)),
  );
  return pairs.length > 0 ? mean(pairs) : 0;
}

export default definePart({
  seam: 'advantage',
  type: 'group',
  summary: 'Compares each rollout with the others of its prompt. A group of equal rewards gets zeros.',
  formula: 'A = (R - baseline) / (sample standard deviation + epsilon), on every token',
  source: 'DeepSeekMath (Shao et al. 2024)',
  options: Options({
    baseline: Choice(BASELINES, {
      default: 'mean',
      description: "The group's mean reward, that of the others in it, or the mean weighted by length.",
    }),
    scale: Choice(SCALES, { default: 'group', description: 'Whose standard deviation divides.' }),
    epsilon: NonNegative(1e-6, 'verl uses 1e-6, and TRL 1e-4.'),
    per_reward: Type.Boolean({
      default: false,
      description: 'Compares each reward on its own, then adds up the advantages by weight.',
    }),
    synergy: Type.Optional(
      Type.Number({
        description:
          'With `per_reward`, adds this times tanh(A1 * A2), negated where neither is positive. It is averaged over ' +
          'all pairs of the rewards that have a weight.',
      }),
    ),
  }),
  // A control has one reward.
  blind: () => ({ synergy: undefined }),
  conflict({ per_reward: perReward }, { rollout, shapers = [] }) {
    if (rollout?.group === 1)
      return {
        problem: 'rollout.group must be at least 2: a lone rollout has nothing to be compared with.',
        at: ['rollout', 'group'],
      };
    const problem =
      'advantage.per_reward compares only the rewards themselves, so shapers would do nothing. Put KL in the loss.';
    if (perReward && shapers.length > 0) return { problem, at: ['shapers'] };
  },
  create: ({ baseline, scale, epsilon, per_reward: perReward, synergy }) => ({
    reads: perReward ? ['terms'] : undefined,
    preflight({ rewards }) {
      if (synergy === undefined) return;
      if (!perReward) throw new UserError('advantage.synergy needs advantage.per_reward: true.');
      if (rewards.length < 2) throw new UserError('advantage.synergy needs two rewards. Add another to rewards.');
    },
    estimate(groups) {
      const rollouts = groups.flat();
      const lengths = Float64Array.from(rollouts, writtenCount);
      const settings = [BASELINES.indexOf(baseline), SCALES.indexOf(scale), epsilon] as const;
      const [totals, own] = [new Float64Array(rollouts.length), new Float64Array(rollouts.length)];
      const offsets = offsetsOf(groups);
      const oriented: Float64Array[] = [];
      for (const { weight, values } of signalsOf(rollouts, perReward)) {
        const rewards = Float64Array.from(values, (value) => value ?? NaN);
        if (scale !== 'none') makeSafe(rewards, scale === 'group' ? offsets : [0, rewards.length]);
        addon().groupAdvantages(groups.length, offsets, rewards, lengths, ...settings, own);
        own.forEach((advantage, index) => (totals[index]! += weight * advantage));
        if (synergy && weight !== 0) oriented.push(own.map((advantage) => Math.sign(weight) * advantage));
      }
      for (let index = 0; synergy && index < totals.length; index++)
        totals[index]! += synergy * synergyOf(oriented.map((advantages) => advantages[index]!));
      return rollouts.map(({ tokens }, index) => new Float32Array(tokens.length).fill(totals[index]!));
    },
  }),
});
