import { sum } from '../../../util/numbers.js';
import type { Completion } from '../../scores.js';

const BYTES_PER_TOKEN = 4;

export const NO_TOKEN_LIMIT = 'there is no token limit to measure against: set max_tokens on this reward';

export interface Size {
  count: number;
  /** Such as "12 tokens". */
  label: string;
}

export const wordsOf = (text: string): string[] => text.split(/\s+/).filter(Boolean);

/** Text from a file has no tokens, so their number is estimated from its bytes. An episode's are those of its turns. */
export function sizeOf({ text, tokens, turns }: Completion, unit: 'tokens' | 'words' | 'characters'): Size {
  if (unit === 'tokens' && tokens && turns) {
    const count = sum(turns.map(({ start, end }) => end - start));
    return { count, label: `${count} tokens` };
  }
  if (unit === 'tokens' && !tokens) {
    const count = Buffer.byteLength(text) / BYTES_PER_TOKEN;
    return { count, label: `about ${Math.ceil(count)} tokens (${BYTES_PER_TOKEN} bytes each)` };
  }
  const count = (unit === 'tokens' ? tokens! : unit === 'words' ? wordsOf(text) : [...text]).length;
  return { count, label: `${count} ${unit}` };
}
