// What the estimators that look along a rollout share.
import { addon } from '../../../device/native.js';
import { greatest, least } from '../../../util/numbers.js';
import { safeScale } from '../../../util/scale.js';
import { Share } from '../../options.js';
import type { ScoredRollout } from '../../seams.js';
import { join, offsetsOf, split, writtenMask } from './ragged.js';

export const gammaOption = Share(1, 'A reward is worth this much less for each token that it lies ahead.');

/** float32 has 24 bits. An offset of this size takes half of them from the differences, which are what is learned from. */
const LARGE = 2 ** 12;
/** Room below float32's largest number, 2^128, for the sums along a rollout. */
const MOST_BITS = 110;

/**
 * The rollout's own reward comes at its end, less `offset`. One on a token that the policy did not write goes to the
 * last that it did.
 */
function rewardsByToken({ tokens, written, reward, tokenRewards }: ScoredRollout, offset: number): Float64Array {
  const rewards = new Float64Array(tokens.length);
  let carried = reward! - offset;
  for (let token = tokens.length - 1; token >= 0; token--) {
    carried += tokenRewards?.[token] ?? 0;
    if (written?.[token] === 0) continue;
    rewards[token] = carried;
    carried = 0;
  }
  return rewards;
}

/** For each rollout, a baseline to take off before float32 rounds its reward: 0, unless that is large. */
function largeOffsets(rollouts: readonly ScoredRollout[], baselines?: readonly number[]): number[] {
  if (baselines) return baselines.map((baseline) => (Math.abs(baseline) > LARGE ? baseline : 0));
  const rewards = rollouts.map(({ reward }) => reward!);
  const low = least(rewards);
  const isShared = Math.abs(low) > LARGE * Math.max(1, greatest(rewards) - low);
  return rewards.map(() => (isShared ? low : 0));
}

/** Without a critic's `values`, each token's discounted reward to go, less its rollout's baseline. */
export function discounted(
  rollouts: readonly ScoredRollout[],
  gamma: number,
  {
    values,
    lambda = 1,
    baselines,
  }: { values?: readonly Float32Array[]; lambda?: number; baselines?: readonly number[] } = {},
): Float32Array[] {
  // A discount makes a constant reward differ from token to token, so there it must stay.
  const taken = gamma === 1 ? largeOffsets(rollouts, baselines) : rollouts.map(() => 0);
  const exact = rollouts.map((rollout, index) => rewardsByToken(rollout, taken[index]!));
  // Rewards that float32 cannot hold shrink together, which whitening undoes.
  const scale = Math.min(1, least(exact.map((own) => safeScale(own, MOST_BITS))));
  const rewards = join(scale === 1 ? exact : exact.map((own) => own.map((reward) => reward * scale)));
  const rest = baselines && Float32Array.from(baselines, (baseline, index) => (baseline - taken[index]!) * scale);

  const offsets = offsetsOf(rollouts.map(({ tokens }) => tokens));
  const inputs = [rewards, values && join(values), writtenMask(rollouts), rest] as const;
  const advantages = new Float32Array(offsets.at(-1)!);
  addon().discountedAdvantages(rollouts.length, offsets, ...inputs, gamma, lambda, advantages);
  return split(advantages, offsets);
}
