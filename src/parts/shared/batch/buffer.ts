// Examples that wait in a part's state for a later update, with the advantages and log-probabilities that they had.
import { sum } from '../../../util/numbers.js';
import { seal } from '../../../util/sealed.js';
import { ownValues } from './response-mask.js';
import { restoreRollout, saveRollout } from './saved-rollout.js';
import type { SavedRollout } from './saved-rollout.js';
import type { Example } from '../../seams.js';

export interface Buffered {
  rollout: SavedRollout;
  /** One, where every token has the same. */
  advantages: number[];
  /** Their mean. */
  advantage: number;
  weight?: number;
}

/** Over the tokens that the policy wrote, and 0 where it wrote none. */
export function meanAdvantage({ advantages, mask }: Example): number {
  const own = ownValues([...advantages!], { written: mask });
  return own.length > 0 ? sum(own) / own.length : 0;
}

export function buffered(example: Example): Buffered {
  const advantages = [...example.advantages!].map((advantage) => advantage + 0);
  return seal({
    rollout: saveRollout(example.rollout!),
    advantages: advantages.every((advantage) => advantage === advantages[0]) ? advantages.slice(0, 1) : advantages,
    advantage: meanAdvantage(example),
    weight: example.weight,
  });
}

/** Their groups take numbers below 0 that none of `others` has, so no loss compares them with another prompt's. */
export function replayed(items: readonly Buffered[], others: readonly Example[]): Example[] {
  const first = others.reduce((lowest, { group }) => Math.min(lowest, group), 0) - 1;
  const numbers = new Map<string, number>();
  return items.map(({ rollout: saved, advantages, weight }) => {
    const origin = `${saved.sampledAt} ${saved.group}`;
    if (!numbers.has(origin)) numbers.set(origin, first - numbers.size);
    const rollout = { ...restoreRollout(saved), group: numbers.get(origin)! };
    const { context, tokens, group, written: mask } = rollout;
    const perToken = Float32Array.from(tokens, (_, at) => advantages[at] ?? advantages[0]!);
    return { context, tokens, group, mask, weight, rollout, advantages: perToken };
  });
}

export const isReplayed = ({ group }: Example): boolean => group < 0;
