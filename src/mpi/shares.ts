// Divides a batch among the ranks.
import { dictionaryOrder, sharedLength } from '../inference/prefix-tree.js';
import type { Path } from '../inference/prefix-tree.js';
import { range } from '../util/collections.js';
import { sum } from '../util/numbers.js';

/**
 * Each rank's indices, such that the busiest has the fewest tokens to compute. Paths that begin alike are neighbours,
 * and a rank computes what they share once, so a group is split only where that pays. `ownTokens` follow each path.
 */
export function divide(paths: readonly Path[], ranks: number, ownTokens?: readonly number[]): number[][] {
  const order = dictionaryOrder(paths);
  const alone = order.map((index) => paths[index]!.length + (ownTokens?.[index] ?? 0));
  const shared = order.map((index, at) => (at === 0 ? 0 : sharedLength(paths[order[at - 1]!]!, paths[index]!)));

  const startsWithin = (limit: number): number[] => {
    const starts = [0];
    let load = 0;
    alone.forEach((tokens, at) => {
      load += tokens - shared[at]!;
      if (load <= limit) return;
      starts.push(at);
      load = tokens;
    });
    return starts;
  };
  let [low, high] = [alone.reduce((a, b) => Math.max(a, b), 0), sum(alone)];
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    if (startsWithin(middle).length <= ranks) high = middle;
    else low = middle + 1;
  }
  const starts = startsWithin(low);
  return range(ranks).map((rank) => order.slice(starts[rank] ?? order.length, starts[rank + 1]));
}
