// A chain such as `23+4-7?`, and its working.
import { deriveSeed } from '../../util/random.js';
import type { Split } from '../generating.js';

export const ANSWER_CUE = 'A:';

export interface Chain {
  start: number;
  moves: number[];
}

export const signed = (move: number): string => (move > 0 ? `+${move}` : `${move}`);
export const promptOf = ({ start, moves }: Chain): string => `${start}${moves.map(signed).join('')}?`;
export const answerOf = ({ start, moves }: Chain): number => moves.reduce((value, move) => value + move, start);

/** Of a text that holds no other numbers. */
export function chainIn(text: string): Chain {
  const [start, ...moves] = text.match(/[+-]?\d+/g)!.map(Number);
  return { start: start!, moves };
}

/** A prompt's own text decides its split, so no problem can be in two. */
export function splitOf(prompt: string): Split {
  const bucket = deriveSeed('lab split', prompt) % 20;
  return bucket === 0 ? 'test' : bucket === 1 ? 'validation' : 'train';
}

/** `slip` gives each step's error. */
export function workThrough(chain: Chain, slip = () => 0): string {
  let value = chain.start;
  let working = '';
  for (const move of chain.moves) {
    const result = value + move + slip();
    working += `${value}${signed(move)}=${result}\n`;
    value = result;
  }
  return `${working}${ANSWER_CUE}${value}`;
}
