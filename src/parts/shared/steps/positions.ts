// From places in a completion's text to places among its ids, and back. An episode's text leaves out its observations.
import { spokenTokens, startOfSpelled } from '../../../model/completion-text.js';
import { tokensWithin } from '../../../model/token-text.js';
import type { Tokenizer } from '../../../model/types.js';
import { TURN_SEPARATOR } from '../episode/turns.js';
import type { Sampled } from '../rewards/training.js';

export type Reply = Pick<Sampled, 'text' | 'tokens' | 'finish' | 'turns'>;

/** The ids of one turn, and where they begin among the completion's ids and in its text. */
interface Stretch {
  ids: readonly number[];
  token: number;
  character: number;
  /** Where its text ends, which a stop string may have cut short of what the ids spell. */
  end: number;
}

function stretchesOf(completion: Reply, tokenizer: Tokenizer): Stretch[] {
  const placed = (ids: readonly number[], token: number, text: string, start: number): Stretch => {
    return { ids, token, character: start + startOfSpelled(text, tokenizer.decode(ids)), end: start + text.length };
  };
  if (!completion.turns) return [placed(spokenTokens(tokenizer, completion), 0, completion.text, 0)];
  let characters = 0;
  return completion.turns.map(({ start, end, text }) => {
    const ids = spokenTokens(tokenizer, { tokens: completion.tokens.slice(start, end), finish: 'stop' });
    const stretch = placed(ids, start, text, characters);
    characters = stretch.end + TURN_SEPARATOR.length;
    return stretch;
  });
}

export class Positions {
  private readonly stretches: Stretch[];

  constructor(
    completion: Reply,
    private readonly tokenizer: Tokenizer,
  ) {
    this.stretches = stretchesOf(completion, tokenizer);
  }

  /** How many of the first ids spell no more than this many characters. */
  tokensBefore(characters: number): number {
    const { ids, token, character } =
      this.stretches.findLast((one) => one.character <= characters) ?? this.stretches[0]!;
    return token + tokensWithin(this.tokenizer, ids, Math.max(0, characters - character));
  }

  /** How much of the text the first `count` ids spell. */
  charactersIn(count: number): number {
    const { ids, token, character, end } = this.stretches.findLast((one) => one.token <= count)!;
    return Math.min(end, character + this.tokenizer.decode(ids.slice(0, count - token)).length);
  }
}
