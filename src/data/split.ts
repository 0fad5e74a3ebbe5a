// Holds problems out by a hash of what they ask, so that duplicates fall on one side whatever the rows' order.
import { firstEqual } from '../util/lazy-list.js';
import { deriveSeed } from '../util/random.js';
import type { HeldOutSplit, Split } from './types.js';

export const SPLITS = ['train', 'validation', 'test'] as const;
export type Splits<T> = Record<Split, T>;
type Sizes = Record<HeldOutSplit, number>;

export function bySplit<T>(make: (split: Split) => T): Splits<T> {
  return { train: make('train'), validation: make('validation'), test: make('test') };
}

/** 53 bits, which stand for the key and give its turn to be held out. */
export const hashOfKey = (key: string): number => deriveSeed('split', key);

/**
 * Fills test and then validation with whole groups of equal hash, and returns each split's indices in order. A group
 * too large for the room that is left is passed over, unless the split would stay empty.
 */
export function splitByHash(hashes: ArrayLike<number>, sizes: Sizes): Splits<Uint32Array> {
  const all = new Uint32Array(hashes.length).map((_, index) => index);
  if (sizes.validation + sizes.test === 0) return bySplit((split) => (split === 'train' ? all : all.slice(0, 0)));
  // A group is known by its first member.
  const groupOf = firstEqual(hashes);
  const members = new Uint32Array(hashes.length);
  for (const group of groupOf) members[group]!++;
  const sideOf = new Uint8Array(hashes.length);
  const room = { ...sizes };
  for (const group of all.filter((index) => members[index]! > 0).sort((a, b) => hashes[a]! - hashes[b]!)) {
    const side = (['test', 'validation'] as const).find(
      (name) => room[name] >= members[group]! || (room[name] > 0 && room[name] === sizes[name]),
    );
    if (!side) continue;
    room[side] -= members[group]!;
    sideOf[group] = SPLITS.indexOf(side);
  }
  return bySplit((split) => all.filter((index) => SPLITS[sideOf[groupOf[index]!]!] === split));
}

export function splitByKey<T>(items: readonly T[], keyOf: (item: T) => string, sizes: Sizes): Splits<T[]> {
  const hashes = items.map((item) => hashOfKey(keyOf(item)));
  const indices = splitByHash(hashes, sizes);
  return bySplit((split) => Array.from(indices[split], (index) => items[index]!));
}
