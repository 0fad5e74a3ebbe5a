// Choosing by a key and a quota, for the parts that thin a batch out.
import { Positive } from '../../options.js';
import type { Group, ScoredRollout } from '../../seams.js';
import { succeeds } from './success.js';

/** The `quota` with the highest `key`, highest first. A list of keys is compared in its order, and equals keep theirs. */
export function highest<Item>(
  items: readonly Item[],
  key: (item: Item) => number | number[],
  quota = Infinity,
): Item[] {
  return items
    .map((item) => ({ item, keys: [key(item)].flat() }))
    .sort((a, b) => a.keys.reduce((order, own, at) => order || b.keys[at]! - own, 0))
    .slice(0, quota)
    .map(({ item }) => item);
}

/** Each group's members among those that `choose` picks from it, in the group's order. */
export const chosenIn = (groups: readonly Group[], choose: (group: Group) => Iterable<ScoredRollout>): Group[] =>
  groups.map((group) => {
    const chosen = new Set(choose(group));
    return group.filter((rollout) => chosen.has(rollout));
  });

export const without = (groups: readonly Group[], dropped: ReadonlySet<ScoredRollout>): Group[] =>
  groups.map((group) => group.filter((rollout) => !dropped.has(rollout)));

/** Its right rollouts and its others. */
export const bySuccess = (group: Group, threshold: number): [right: Group, wrong: Group] => [
  group.filter((rollout) => succeeds(rollout, threshold)),
  group.filter((rollout) => !succeeds(rollout, threshold)),
];

export const keptShareOption = Positive(
  0.5,
  'How much of a group is kept. It is rounded, and never less than two rollouts.',
  1,
);

export const keptOf = (group: Group, share: number): number => Math.max(2, Math.round(share * group.length));
