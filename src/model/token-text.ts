// Finds places of a completion's text among its sampled ids. Encoding the text again could give other ids.
import type { Tokenizer } from './types.js';

/** How many of the first ids spell no more than the first `characters` of `decode(ids)`, and end on a whole character. */
export function tokensWithin(tokenizer: Tokenizer, ids: readonly number[], characters: number): number {
  const spelled = (count: number): string => tokenizer.decode(ids.slice(0, count));
  const wanted = spelled(ids.length).slice(0, characters);
  let [low, high] = [0, ids.length];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (spelled(middle).length <= characters) low = middle;
    else high = middle - 1;
  }
  while (low > 0 && !wanted.startsWith(spelled(low))) low--;
  return low;
}

const MOST_IDS_HELD_BACK = 16;

/** The text that each id adds. A character that takes several goes with the last of them. */
export function spellings(tokenizer: Tokenizer, ids: readonly number[]): string[] {
  // Ids are decoded after the piece before them, since some tokenizers drop a space at the very start.
  let [previous, start] = [0, 0];
  return ids.map((_, at) => {
    const known = tokenizer.decode(ids.slice(previous, start)).length;
    const piece = tokenizer.decode(ids.slice(previous, at + 1)).slice(known);
    if (piece.endsWith('\ufffd') && at + 1 < ids.length && at - start < MOST_IDS_HELD_BACK) return '';
    [previous, start] = [start, at + 1];
    return piece;
  });
}
