import { groupBy } from '../util/collections.js';

/** How many items the two have in common, counting repeats. */
export function countShared(a: readonly string[], b: readonly string[]): number {
  const unmatched = groupBy(b, (item) => item);
  return a.filter((item) => unmatched.get(item)?.pop() !== undefined).length;
}
