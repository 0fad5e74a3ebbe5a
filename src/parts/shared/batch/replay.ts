// Rollouts that wait in a part's state, as JSON, until its `keep` adds them to a later batch.
import { groupBy } from '../../../util/collections.js';
import { sum } from '../../../util/numbers.js';
import { seal, sealedCopy } from '../../../util/sealed.js';
import type { Group, Rollout, ScoredRollout } from '../../seams.js';
import { roleOf } from '../generation/slots.js';
import { ownValues } from './response-mask.js';
import { totalReward } from './total.js';

export type SavedRollout = Omit<ScoredRollout, 'written' | 'advantages'> & { written?: number[] };

export interface Buffered {
  rollout: SavedRollout;
  /** One, where every token has the same. None, where they were not yet estimated. */
  advantages?: number[];
  /** Their mean. */
  advantage?: number;
  weight?: number;
}

export const isReplay = ({ origin }: Rollout): boolean => origin === 'replay';

/** Over the tokens that the policy wrote, and 0 where it wrote none. */
export function meanAdvantage(rollout: ScoredRollout): number {
  const own = ownValues([...rollout.advantages!], rollout);
  return own.length > 0 ? sum(own) / own.length : 0;
}

export function saveRollout(scored: ScoredRollout): Buffered {
  const { written, advantages: own, weight } = scored;
  const rollout = sealedCopy({ ...scored, advantages: undefined, written: written && Array.from(written) });
  if (!own) return seal({ rollout });
  const advantages = [...own].map((advantage) => advantage + 0);
  const isEven = advantages.every((advantage) => advantage === advantages[0]);
  return seal({
    rollout,
    advantages: isEven ? advantages.slice(0, 1) : advantages,
    advantage: meanAdvantage(scored),
    weight,
  });
}

/** A replay. It keeps the log-probabilities that it was generated with, which the losses' ratios are taken against. */
export function restoreRollout({ rollout, advantages, weight = 1 }: Buffered): ScoredRollout {
  const { tokens, written, origin, firstOrigin, earned } = rollout;
  return {
    ...rollout,
    ...roleOf('replay'),
    // Checkpoints of 0.2.0 have no origins, and mark a reference solution as `extra`.
    firstOrigin: firstOrigin ?? origin ?? ('extra' in rollout ? 'reference' : 'try'),
    earned: earned ?? totalReward(rollout),
    written: written && Uint8Array.from(written),
    advantages: advantages && Float32Array.from(tokens, (_, at) => advantages[at] ?? advantages[0]!),
    weight,
  };
}

/** In the groups that they came from, so that no loss compares them with another prompt's. */
export function replayedGroups(items: readonly Buffered[], apart?: boolean): Group[] {
  const replays = items.map((item) => ({ ...restoreRollout(item), apart }));
  return [...groupBy(replays, ({ sampledAt, group }) => `${sampledAt} ${group}`).values()];
}
