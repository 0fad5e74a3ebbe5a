// What a part remembers of each problem. It lives in the part's state, in sealed pages of which a change replaces one,
// so a step pays for the problems that it touched and not for all that were ever seen.
import { deriveSeed } from '../../util/random.js';
import { seal, sealedCopy } from '../../util/sealed.js';

// Saved histories depend on this number.
const PAGES = 512;

/** A problem's index or id. */
type Key = number | string;

export type History<Entry> = Record<number, Readonly<Record<string, Entry>>>;

/** No id can then name a property that every object has. */
const nameOf = (key: Key): string => `#${key}`;

const known = new WeakSet<object>();

function pageOf(history: History<unknown>, key: Key): number {
  // One that came from a checkpoint is not sealed yet.
  if (!known.has(history)) for (const page of Object.values(history)) seal(page);
  known.add(history);
  return deriveSeed(key) % PAGES;
}

/** The entry is frozen: change it with `remember`. */
export function recall<Entry>(history: History<Entry>, key: Key): Entry | undefined {
  return history[pageOf(history, key)]?.[nameOf(key)];
}

export function remember<Entry>(history: History<Entry>, key: Key, entry: Entry): void {
  const page = pageOf(history, key);
  history[page] = seal({ ...history[page], [nameOf(key)]: sealedCopy(entry) });
}
