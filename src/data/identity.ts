// What a problem asks, and the keys of that. Keys are 53-bit hashes, which stores keep: a change here forgets what runs trained on.
import { textOfOption } from '../grade/options.js';
import { groupBy } from '../util/collections.js';
import { deriveSeed } from '../util/random.js';
import { promptKey, systemOf } from './chat.js';
import { listChoices } from './choices.js';
import { ID_NAMES, plainName } from './names.js';
import { ORIGIN } from './types.js';
import type { FileTraits, Problem } from './types.js';

const LABELS = new Set([...ID_NAMES, 'split'].map(plainName));

/** Whatever the order of its columns. */
function contentOf(row: Problem['columns'], counts: (name: string) => boolean): string {
  const names = Object.keys(row).filter(counts);
  return JSON.stringify(names.sort().map((name) => row[name]));
}

/** With its system message. */
export const wholeText = (prompt: Problem['prompt']): string =>
  typeof prompt === 'string' ? prompt : prompt.map(({ content }) => content).join(' ');

/** Of multiple choice, the right option's text. */
export const goldOf = ({ answer, choices }: Problem): string | null =>
  answer === null ? null : (textOfOption(answer, choices) ?? answer);

/** `text` is as `promptKey` writes it. */
const inAnyOrder = (text: string, { choices }: Problem): string =>
  choices ? text.replace(promptKey(listChoices(choices)), () => promptKey(listChoices(choices.toSorted()))) : text;

/** Each way in which all of it is asked, as `promptKey` writes it: as it stands, without its template, and paraphrased. */
export function wordingsOf(problem: Problem): string[] {
  const { prompt, paraphrase = prompt, [ORIGIN]: origin } = problem;
  if (origin?.question === null) return [];
  const prompts = [...new Set([prompt, origin?.question ?? prompt, paraphrase, origin?.paraphrase ?? prompt])];
  const texts = prompts.map((one) => promptKey(origin?.traits?.systemVaries ? wholeText(one) : one));
  // One row does not show that its system message is its own, and may be a row of a file that does.
  if (typeof prompt !== 'string') texts.push(promptKey(wholeText(origin?.question ?? prompt)));
  return [...new Set(texts.flatMap((text) => [text, inAnyOrder(text, problem)]))];
}

/** Its question and options, without the other columns or the system message that its prompt has from its row. */
export function stemOf({ choices, [ORIGIN]: origin }: Problem): string | undefined {
  if (origin?.stem === undefined) return undefined;
  return promptKey(`${promptKey(origin.stem)} ${listChoices(choices?.toSorted() ?? [])}`);
}

/** `sample` stands for all the problems of a file, and `hasOwnSystem` is false where the recipe replaces their system messages. */
export function traitsOf(sample: readonly Problem[], hasOwnSystem = true): FileTraits {
  const asked = (problem: Problem): Problem['prompt'] => problem[ORIGIN]?.question ?? problem.prompt;
  const systemText = (problem: Problem): string => systemOf(asked(problem)).join(' ');
  const systemVaries = hasOwnSystem && new Set(sample.map(systemText)).size > 1;
  // The same question with the same answer, under another persona, is no other problem.
  const restOf = (one: Problem): string =>
    `${inAnyOrder(promptKey(asked(one)), one)} ${systemVaries ? (goldOf(one) ?? systemText(one)) : ''}`;
  const shared = [...groupBy(sample, stemOf)].filter(
    ([stem, own]) => stem !== undefined && own.length > 1 && new Set(own.map(restOf)).size > 1,
  );
  const isMostlyShared = 2 * shared.flatMap(([, own]) => own).length > sample.length;
  return { systemVaries, systemAsks: systemVaries && isMostlyShared, generic: new Set(shared.map(([stem]) => stem!)) };
}

export const rowKey = (row: Problem['columns']): number => deriveSeed(contentOf(row, (name) => name !== 'split'));

/** Problems that share a key are one problem, whatever template or reading each was given. */
export function keysOf(problem: Problem, wordings = wordingsOf(problem)): number[] {
  const { row, fileKey } = problem[ORIGIN] ?? {};
  return [...new Set([...wordings.map((text) => deriveSeed(text)), row ? rowKey(row) : [], fileKey ?? []].flat())];
}

/**
 * One for each row of a bench, and equal for the copies of a problem. Letter case and spacing count only where the
 * answers differ too. A row's other columns count where they, and not an answer, decide what is right. An environment
 * may pose a problem by its id alone.
 */
export function copyKeysOf(problems: readonly Problem[]): number[] {
  const golds = new Map<string, string | null>();
  return problems.map((problem) => {
    const [text, played] = [wholeText(problem.prompt), problem[ORIGIN]?.question === null];
    if (!golds.has(text)) golds.set(text, goldOf(problem));
    const columns = () => contentOf(problem.columns, (name) => played || !LABELS.has(plainName(name)));
    const rest = played || problem.answer === null ? columns() : (golds.get(text) ?? '');
    return deriveSeed(inAnyOrder(promptKey(text), problem), rest);
  });
}

/** For measuring completions that the data gives: other completions to the same prompt are no copy. */
export function withoutCopies(problems: readonly Problem[]): Problem[] {
  const copies = copyKeysOf(problems);
  const keyOf = (at: number): string =>
    `${copies[at]} ${contentOf(problems[at]!.columns, (name) => !LABELS.has(plainName(name)))}`;
  return [...groupBy(problems.keys(), keyOf).values()].map(([first]) => problems[first!]!);
}
