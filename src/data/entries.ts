// A file's usable problems, with what choosing among them needs, so that choosing reads none of them.
import { selected } from '../util/lazy-list.js';
import type { List } from '../util/lazy-list.js';
import type { Problem } from './types.js';

export interface Entry {
  problem: Problem;
  line?: number;
}

export interface Entries {
  entries: List<Entry>;
  /** One for each entry, and equal for those that ask the same thing. */
  hashes: Float64Array;
}

export const indicesOf = ({ hashes }: Entries): Uint32Array => new Uint32Array(hashes.length).map((_, index) => index);

export function entriesAt({ entries, hashes }: Entries, indices: ArrayLike<number>): Entries {
  return { entries: selected(entries, indices), hashes: new Float64Array(indices).map((index) => hashes[index]!) };
}
