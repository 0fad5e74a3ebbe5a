import type { Group, ScoredRollout } from '../../seams.js';

/** What a shaper returns, to pay each of these rollouts once. */
export const onLastTokens = (groups: readonly Group[], rewards: ReadonlyMap<ScoredRollout, number>): number[][] =>
  groups.flat().map((rollout) => rollout.tokens.map(() => 0).with(-1, rewards.get(rollout) ?? 0));
