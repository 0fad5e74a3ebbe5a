import { sum } from '../../../util/numbers.js';
import type { Mixture } from '../../seams.js';

/** A rollout's whole reward, those on its tokens included. */
export function totalReward({ reward, tokenRewards = [] }: Mixture): number | null {
  return reward === null ? null : reward + sum(tokenRewards);
}
