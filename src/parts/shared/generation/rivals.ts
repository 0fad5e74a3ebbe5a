// What the rollout step `with-feedback` tells the loss `rivals`.
import type { Rollout } from '../../seams.js';

export interface Rivalled extends Rollout {
  /** Its whole group is right, and its `parent` was wrong. */
  beatsParent?: boolean;
}

/** The wrong rollout, of the step's `rollouts`, to rank this one above. */
export const rivalOf = ({ origin, beatsParent, group, parent }: Rivalled, rollouts: readonly Rollout[]) =>
  beatsParent && origin === 'retry' ? rollouts.find((one) => one.group === group && one.sample === parent) : undefined;
