// Texts that end a completion: where one ends a text, and which token completes one.
import type { Tokenizer } from './types.js';

/** As a user writes one. `\n` is a line break, whichever quotes a shell or YAML has taken off. */
export const readStop = (written: string): string => written.replaceAll('\\n', '\n');

/** A closing tag, bracket or code fence is part of the completion. Any other stop string begins what is not. */
export const isKept = (stop: string): boolean => /<\|?\/.+>|\[\/.+\]|^\s*[`)\]}]+\s*$/.test(stop);

/** Where a completion's text ends, by the first of `stops` that is completed after its first `after` characters. */
export function endByStops(text: string, stops: readonly string[], after = 0): number | undefined {
  const [first] = stops
    .map((stop) => ({ stop, start: text.indexOf(stop, after - stop.length + 1) }))
    .filter(({ start }) => start >= 0)
    .sort((a, b) => a.start + a.stop.length - (b.start + b.stop.length) || a.start - b.start);
  return first && first.start + (isKept(first.stop) ? first.stop.length : 0);
}

/** Watches the completions of one call. Most tokens can complete no stop string, and cost one look-up. */
export class StopStrings {
  /** How many of the last tokens can hold a stop string: one for each byte, after one that may lose its space. */
  readonly reach: number;
  private readonly suspects = new Map<number, boolean>();

  constructor(
    private readonly tokenizer: Tokenizer,
    private readonly stops: readonly string[],
  ) {
    this.reach = 1 + Math.max(...stops.map((stop) => Buffer.byteLength(stop)));
  }

  mayComplete(token: number): boolean {
    let may = this.suspects.get(token);
    if (may !== undefined) return may;
    // Some tokenizers drop a space at the very start, so the token is read after itself.
    const [once, twice] = [this.tokenizer.decode([token]), this.tokenizer.decode([token, token])];
    const piece = twice.slice(once.length);
    const goesOn = (stop: string): boolean => stop.split('').some((_, at) => piece.startsWith(stop.slice(at)));
    may = once.includes('\ufffd') || this.stops.some((stop) => piece.includes(stop) || goesOn(stop));
    this.suspects.set(token, may);
    return may;
  }

  /** If the last of `ids` completes a stop string: how many of their last characters are no part of the completion. */
  surplus(ids: readonly number[]): number | undefined {
    const text = this.tokenizer.decode(ids);
    const before = this.tokenizer.decode(ids.slice(0, -1)).replace(/\ufffd+$/, '');
    const end = endByStops(text, this.stops, before.length);
    return end === undefined ? undefined : text.length - end;
  }
}
