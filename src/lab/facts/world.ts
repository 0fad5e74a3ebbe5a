// The lab of search. Each word such as B7X points to another, and where it points changes with every episode, so
// it can be neither memorised nor guessed. `B7X?` asks where B7X points, and `B7X??` where that word points in turn.
// `B7X!` is to be asked of other models instead of the search tool.
import type { Passage } from '../../data/corpus.js';
import type { Problem } from '../../data/types.js';
import { range } from '../../util/collections.js';
import { Random } from '../../util/random.js';

/** Each place in a word has symbols of its own. Otherwise a model this small learns to copy words on only some seeds. */
const SYMBOLS = ['ABCDEFGHIJKL', '0123456789', 'MNOPQRSTUVWXYZ'];
const WORD = /^[A-L]\d[M-Z]$/;
/** For one hop, and for two. */
export const PLANS = ['plan one', 'plan two'];

export const drawWord = (random: Random): string =>
  SYMBOLS.map((own) => own[random.integer(0, own.length - 1)]).join('');
const targetOf = (word: string, episode: number): string => drawWord(new Random('lab fact', episode, word));

export const lookUp = (query: string, episode: number): Passage[] =>
  WORD.test(query) ? [{ title: '', text: targetOf(query, episode) }] : [];

/** What a model says that knows only the words which begin with the first share of the letters, and invents the rest. */
export function adviceOn(question: string, knows: number, episode: number): string {
  if (!WORD.test(question)) return '?';
  const known = SYMBOLS[0]!.indexOf(question[0]!) < knows * SYMBOLS[0]!.length;
  return targetOf(known ? question : `not ${question}`, episode);
}

/** Undefined for a problem of another task. */
export function questionIn({ prompt }: Pick<Problem, 'prompt'>): { word: string; hops: number } | undefined {
  const [, word, marks] = /^([A-L]\d[M-Z])(\?\??|!)$/.exec(typeof prompt === 'string' ? prompt : '') ?? [];
  return word === undefined ? undefined : { word, hops: marks!.length };
}

/** The problem's word, and each that it leads to in this episode. */
export function chainOf(problem: Pick<Problem, 'prompt'>, episode: number): string[] | undefined {
  const question = questionIn(problem);
  return (
    question && range(question.hops).reduce((chain) => [...chain, targetOf(chain.at(-1)!, episode)], [question.word])
  );
}

export const declaredWord = (completion: string): string | null =>
  /<answer>([^<]*)<\/answer>\s*$/.exec(completion)?.[1] ?? null;
