// The guessing game: find one of an ordered list of candidates, hearing after each miss on which side it lies.

export interface Game {
  candidates: readonly string[];
  /** Its index among them. */
  secret: number;
  guesses: number;
}

export type Hint = 'right' | 'higher' | 'lower' | 'illegal';

export interface Wording {
  /** Ends a guess. */
  stop: string;
  write(guess: string): string;
  /** Every guess in a text. */
  read(text: string): string[];
  hints: Record<Hint, string>;
}

const captures = (text: string, pattern: RegExp): string[] => [...text.matchAll(pattern)].map(([, own]) => own!.trim());

export const ENGLISH: Wording = {
  stop: '</guess>',
  write: (guess) => `<guess>${guess}</guess>`,
  read: (text) => captures(text, /<guess>([^<]*)<\/guess>/g),
  hints: {
    right: 'Right.',
    higher: 'Higher.',
    lower: 'Lower.',
    illegal: 'That guess is lost. Write one from the list between <guess> and </guess>.',
  },
};

export const TERSE: Wording = {
  stop: '?',
  write: (guess) => `${guess}?`,
  read: (text) => captures(text, /^([^?\n]*)\?/gm),
  hints: { right: '=', higher: '+', lower: '-', illegal: '!' },
};

/** The most candidates among which so many guesses are sure to find the secret. */
export const reachOf = (guesses: number): number => 2 ** guesses - 1;

/** The fewest guesses that are sure to find it among so many. */
export const guessesFor = (candidates: number): number => Math.ceil(Math.log2(candidates + 1));

/** A game in play. */
export class Guessing {
  /** The secret can still be any candidate from `low` to `high`. */
  private low = 0;
  private high: number;
  left: number;
  won = false;

  constructor(private readonly game: Game) {
    this.high = game.candidates.length - 1;
    this.left = game.guesses;
  }

  get over(): boolean {
    return this.won || this.left === 0;
  }

  /** The share done of the halvings that the list needs, the hit being the last. */
  get progress(): number {
    return this.won ? 1 : 1 - guessesFor(this.high - this.low + 1) / guessesFor(this.game.candidates.length);
  }

  /** The guesses that can still be right and, with the best play after them, win for the most secrets. */
  bestGuesses(): string[] {
    const open = this.game.candidates.slice(this.low, this.high + 1);
    const reach = reachOf(this.left - 1);
    const wins = (at: number): number => 1 + Math.min(at, reach) + Math.min(open.length - 1 - at, reach);
    return open.filter((_, at) => wins(at) === Math.min(open.length, reachOf(this.left)));
  }

  /** Anything but a candidate costs a guess too. */
  play(guess: string | undefined): Hint {
    const { candidates, secret } = this.game;
    const at = guess === undefined ? -1 : candidates.indexOf(guess);
    this.left--;
    if (at < 0) return 'illegal';
    this.won = at === secret;
    if (at < secret) this.low = Math.max(this.low, at + 1);
    if (at > secret) this.high = Math.min(this.high, at - 1);
    return this.won ? 'right' : at < secret ? 'higher' : 'lower';
  }
}
