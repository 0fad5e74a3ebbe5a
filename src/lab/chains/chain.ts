// A chain such as `23+4-7?`, and its working.
import type { Split } from '../../data/types.js';
import { splitAt } from '../generating.js';

export const ANSWER_CUE = 'A:';

export interface Chain {
  start: number;
  moves: number[];
}

const signed = (move: number): string => (move > 0 ? `+${move}` : `${move}`);
export const promptOf = ({ start, moves }: Chain): string => `${start}${moves.map(signed).join('')}?`;
export const answerOf = ({ start, moves }: Chain): number => moves.reduce((value, move) => value + move, start);

/** Of a text that holds no other numbers. */
export function chainIn(text: string): Chain {
  const [start, ...moves] = text.match(/[+-]?\d+/g)!.map(Number);
  return { start: start!, moves };
}

/** A prompt's own text decides its split, so no problem can be in two. */
export const splitOf = (prompt: string): Split => splitAt([1, 1, 20], 'lab split', prompt);

/** `slip` gives each step's error, and `pads` whether a line that adds 0 comes next. */
export function workThrough(chain: Chain, slip = () => 0, pads = () => false): string {
  let value = chain.start;
  let working = '';
  for (const move of chain.moves) {
    const result = value + move + slip();
    working += `${value}${signed(move)}=${result}\n`;
    value = result;
    while (pads()) working += `${value}+0=${value}\n`;
  }
  return `${working}${ANSWER_CUE}${value}`;
}

/** The problem of the first chain that `draw` gives for this split. */
export function chainProblem(split: Split, index: number, draw: () => Chain, complete: (chain: Chain) => string) {
  let chain = draw();
  while (splitOf(promptOf(chain)) !== split) chain = draw();
  return {
    id: `${split}-${index}`,
    prompt: promptOf(chain),
    answer: String(answerOf(chain)),
    completion: complete(chain),
    columns: { steps: chain.moves.length },
  };
}
