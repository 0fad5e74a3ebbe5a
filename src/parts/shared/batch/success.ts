// What the parts that tell right rollouts from wrong ones share.
import { Type } from '../../options.js';
import type { Group, ScoredRollout } from '../../seams.js';

export const successOption = Type.Number({
  default: 0.5,
  description: "A rollout is right if the main reward's score, after any `noise`, is at least this.",
});

export const succeeds = ({ outcome }: ScoredRollout, threshold: number): boolean =>
  outcome !== null && outcome >= threshold;

/** The share that is right, of the rollouts that the main reward scored. Undefined if it scored none. */
export function passRateOf(group: Group, threshold: number): number | undefined {
  const scored = group.filter(({ outcome }) => outcome !== null);
  if (scored.length === 0) return undefined;
  return scored.filter((rollout) => succeeds(rollout, threshold)).length / scored.length;
}

/** The pass rate that a problem is taken to have before its first visit. */
export const UNSEEN_RATE = 0.5;
