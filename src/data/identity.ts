// When two problems are the same one. Keys are 53-bit hashes, which stores keep: a change here forgets what runs trained on.
import { groupBy } from '../util/collections.js';
import { deriveSeed } from '../util/random.js';
import { promptKey } from './chat.js';
import { ID_NAMES, plainName } from './names.js';
import { ORIGIN } from './types.js';
import type { Problem } from './types.js';

const LABELS = new Set([...ID_NAMES, 'split'].map(plainName));

/** Whatever the order of its columns. */
function contentOf(row: Problem['columns'], counts: (name: string) => boolean): string {
  const names = Object.keys(row).filter(counts);
  return JSON.stringify(names.sort().map((name) => row[name]));
}

/** With its system message. */
export const wholeText = (prompt: Problem['prompt']): string =>
  typeof prompt === 'string' ? prompt : prompt.map(({ content }) => content).join(' ');

/** Each way in which it is asked, as `promptKey` writes it: as it stands, without its template, and paraphrased. */
export function wordingsOf({ prompt, paraphrase = prompt, [ORIGIN]: origin }: Problem): string[] {
  if (origin?.question === null) return [];
  return [...new Set([prompt, origin?.question ?? prompt, paraphrase, origin?.paraphrase ?? prompt])].map(promptKey);
}

/** Problems that share a key are one problem, whatever template, system message or reading each was given. */
export function keysOf(problem: Problem, wordings = wordingsOf(problem)): number[] {
  const row = problem[ORIGIN]?.row;
  const texts = row ? [...wordings, contentOf(row, (name) => name !== 'split')] : wordings;
  return [...new Set(texts.map((text) => deriveSeed(text)))];
}

/**
 * Equal for the copies of a problem within one bench. A row's own system message counts, and so do its other columns
 * where they, and not an answer, decide what is right. An environment may pose a problem by its id alone.
 */
export function copyKeyOf({ prompt, answer, columns, [ORIGIN]: origin }: Problem): number {
  const played = origin?.question === null;
  const rest = played || answer === null ? contentOf(columns, (name) => played || !LABELS.has(plainName(name))) : '';
  return deriveSeed(promptKey(wholeText(prompt)), rest);
}

/** For measuring replies that the data gives: other replies to the same prompt are no copy. */
export function withoutCopies(problems: readonly Problem[]): Problem[] {
  const keyOf = (problem: Problem): string =>
    `${copyKeyOf(problem)} ${contentOf(problem.columns, (name) => !LABELS.has(plainName(name)))}`;
  return [...groupBy(problems, keyOf).values()].map(([first]) => first!);
}
