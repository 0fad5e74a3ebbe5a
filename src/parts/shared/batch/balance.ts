// Choosing each group's best rollouts to imitate, and B-STaR's measure of how good a choice is.
import type { Static, TObject } from '@sinclair/typebox';
import { range } from '../../../util/collections.js';
import { mean, sum } from '../../../util/numbers.js';
import { Count, Type } from '../../options.js';
import type { Group } from '../../seams.js';
import { highest } from './select.js';
import { succeeds } from './success.js';
import { totalReward } from './total.js';

/** From -1 to 1 in hundredths. */
const THRESHOLDS = range(201).map((at) => (at - 100) / 100);

export const quotaOptions = {
  count: Count(1, 'The most that a group keeps.'),
  fill: Type.Optional(
    Type.Number({
      exclusiveMinimum: 0,
      description: 'Lowers `count` to the least that keeps this many rollouts a prompt on average.',
    }),
  ),
};

type Quota = Static<TObject<typeof quotaOptions>>;

export interface BalanceSettings extends Quota {
  enough: number;
  success_threshold: number;
}

/** Best first, and each text once. Equals stay in the order that they were sampled in. */
export function ranked(group: Group): Group {
  const seen = new Set<string>();
  const rewarded = group.filter(({ reward }) => reward !== null);
  return highest(rewarded, (rollout) => totalReward(rollout)!).filter(({ text }) => !seen.has(text) && seen.add(text));
}

/** The first few of each ranked group. */
export function withinQuota(groups: readonly Group[], { count, fill = Infinity }: Quota): Group[] {
  const most = groups.reduce((longest, { length }) => Math.max(longest, Math.min(count, length)), 1);
  let cap = 1;
  while (cap < most && sum(groups.map(({ length }) => Math.min(cap, length))) < fill * groups.length) cap++;
  return groups.map((group) => group.slice(0, cap));
}

/** How near a selection comes to `enough` right rollouts, times the share of it that is right. */
export function balanceOf(selected: Group, { enough, success_threshold: threshold }: BalanceSettings): number {
  const right = selected.filter((rollout) => succeeds(rollout, threshold)).length;
  return right === 0 ? 0 : (Math.min(right / enough, 1) * right) / selected.length;
}

/** Of ranked groups, by the lowest threshold of reward that gives the highest mean balance. */
export function mostBalanced(groups: readonly Group[], settings: BalanceSettings) {
  return THRESHOLDS.map((threshold) => {
    const above = groups.map((group) => group.filter((rollout) => totalReward(rollout)! > threshold));
    const selected = withinQuota(above, settings);
    return { threshold, selected, balance: mean(selected.map((group) => balanceOf(group, settings))) };
  }).reduce((best, other) => (other.balance > best.balance ? other : best));
}
