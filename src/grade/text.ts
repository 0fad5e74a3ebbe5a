// Graders for answers that are plain text.
import { CORRECTION } from './cues.js';
import { answeringPart, lastDeclared, SEARCHED_LENGTH, stripReasoning, withoutRunOn } from './final-answer.js';
import { extractAnswer } from './math.js';
import { declarations } from './math/declarations.js';
import type { Declaration } from './math/declarations.js';
import { countShared } from './overlap.js';
import { noAnswer } from './types.js';
import type { Extraction, Verdict } from './types.js';

export interface F1Verdict extends Verdict {
  f1: number;
}

/** Above what a right word beside a wrong guess scores (2/3). */
const CORRECT_FROM_F1 = 0.8;

const LONGEST = 2000;
const MOST_SENTENCES = 8;
const MOST_DECLARATIONS = 24;

const CONFIRMATION = /^(?:correct|right|valid|fine|still|unchanged|the same|confirmed|consistent|as)\b/i;
const OPENERS = '*`"“';
const CLOSERS = '*`"”.';

const isSymbols = (text: string): boolean => !/[\p{L}\p{N}]/u.test(text);

/**
 * Drops spacing, emphasis, quotes and a closing full stop. Signs and inner punctuation stay: -3.5 is not 35. So do the
 * marks of a `gold` that has nothing else: `.-.` is not `.-`.
 */
function tidy(text: string, gold: string): string {
  const spaced = text.normalize('NFC').replace(/\s+/g, ' ').trim();
  const kept = isSymbols(gold) ? gold : '';
  const isAmong = (marks: string, at: number): boolean => marks.includes(spaced[at]!) && !kept.includes(spaced[at]!);
  let start = 0;
  let end = spaced.length;
  while (start < end && isAmong(OPENERS, start)) start++;
  while (start < end && isAmong(CLOSERS, end - 1)) end--;
  const rest = spaced.slice(start, end);
  // Among symbols, a mark that stands apart is one of them.
  const bare = (kept && rest !== rest.trim() ? '' : rest.trim()) || spaced;
  const inner = /^\\text(?:bf|rm|tt)?\{((?:[^{}]|\\[{}])*)\}$/.exec(bare)?.[1]?.trim() ?? bare;
  return kept.includes('\\') ? inner : inner.replace(/\\([{}&%#_])/g, '$1');
}

/** What a declaration says, letter for letter. After a cue, it may end with any of its line's sentences. */
function wordingsOf({ form, answer, start, end }: Declaration, text: string): string[] {
  const lineFrom = (at: number): string => /^(?:\*\*)?:?(?:\*\*(?=\s))?\s*(.*)/.exec(text.slice(at, at + LONGEST))![1]!;
  if (form === 'tags') return [text.slice(start + '<answer>'.length, end - '</answer>'.length)];
  // In `\boxed{] }}`, the first closing brace is part of the answer.
  if (form === 'box') return [/^\\boxed\{([^\p{L}\p{N}]*)\}/u.exec(lineFrom(start))?.[1] ?? answer];
  const line = lineFrom(/^\s*A:/.test(text.slice(start, end)) ? text.indexOf(':', start) : end);
  const stops = [...line.matchAll(/[.!?](?= \p{L})/gu)].slice(0, MOST_SENTENCES);
  return [...stops.map(({ index }) => line.slice(0, index + 1)), line];
}

/** A box outranks a later "the answer is", unless that takes it back and names something else. */
function sinceCorrection(text: string): string {
  const standing = declarations(text).at(-1);
  if (standing?.form !== 'box' && standing?.form !== 'tags') return text;
  const rest = text.slice(standing.end);
  const later = declarations(rest).at(-1);
  if (!later || !CORRECTION.test(rest.slice(0, later.start)) || CONFIRMATION.test(later.answer)) return text;
  return later.answer.toLowerCase().includes(standing.answer.toLowerCase()) ? text : rest;
}

/**
 * The declared answer. The maths grader's reading leaves out what it takes for an explanation or a lead-in, as in "Gone
 * with the Wind", "St. Louis" and "Apollo 13", so the words as written come first where they are the gold.
 */
export function declaredText(visible: string, gold: string): string | null {
  const text = sinceCorrection(visible.slice(-SEARCHED_LENGTH));
  const declared = declarations(text);
  if (declared.length === 0) return /(?:^|\n)#### (.+)$/.exec(text.trimEnd().slice(-LONGEST))?.[1] ?? null;
  const wanted = tidy(gold, gold).toLowerCase();
  const wordings = lastDeclared(text, declared.slice(-MOST_DECLARATIONS)).last.map((one) => wordingsOf(one, text));
  const matches = wordings.map((own) => own.find((words) => tidy(words, gold).toLowerCase() === wanted));
  if (matches.every((words) => words !== undefined)) return tidy(matches.at(-1)!, gold);
  const read = extractAnswer(text, 'strict');
  // It also trims marks off the ends.
  return read !== null && isSymbols(gold) && !/^(?:\$|\\[([])/.test(wordings[0]![0]!)
    ? wordings.map(([first]) => first).join(', ')
    : read;
}

/** The declared answer, else the whole completion if it is one line, else (when lenient) its last line. */
function readAnswer(visible: string, gold: string, extraction: Extraction): string | null {
  const lines = visible.split('\n').filter((line) => line.trim());
  const line = lines.length === 1 || extraction === 'lenient' ? lines.at(-1) : undefined;
  // A box of braces may never close, or seem empty.
  const braces = isSymbols(gold)
    ? /^[^\\]*\\boxed\{([^\p{L}\p{N}]+)\}[$. ]*$/u.exec(lines.at(-1) ?? '')?.[1]
    : undefined;
  const answer = declaredText(visible, gold) ?? braces ?? line;
  return answer === undefined ? null : tidy(answer, gold);
}

const unread = (visible: string | null): Verdict =>
  noAnswer(visible === null ? 'the reasoning was never closed' : 'no final answer is declared');

/** The answer equals the gold text, apart from spacing, emphasis, quotes, a full stop and (by default) letter case. */
export function gradeExact(completion: string, gold: string, extraction: Extraction, ignoreCase = true): Verdict {
  const fold = (text: string): string => (ignoreCase ? text.toLowerCase() : text);
  // A gold may be a whole completion, with reasoning of its own.
  const wanted = fold(tidy(stripReasoning(gold)?.trim() || gold, gold));
  const visible = stripReasoning(completion);
  if (visible === null) return unread(visible);
  const whole = tidy(visible, gold);
  const extracted = whole && fold(whole) === wanted ? whole : readAnswer(withoutRunOn(visible), gold, extraction);
  if (!extracted) return unread(visible);
  const correct = fold(extracted) === wanted;
  return { correct, extracted, reason: correct ? 'equals the gold answer' : 'differs from the gold answer' };
}

/** SQuAD's words: lower case, with no punctuation and no English articles. */
function answerWords(text: string): string[] {
  const bare = text
    .normalize('NFC')
    .toLowerCase()
    .replace(/[\p{P}$+<=>^`|~]/gu, '');
  return bare.split(/\s+/).filter((word) => word && word !== 'a' && word !== 'an' && word !== 'the');
}

/** The overlap of the answer's words with the gold answer's. Correct from an F1 of 0.8. */
export function gradeF1(completion: string, gold: string, extraction: Extraction): F1Verdict {
  const visible = answeringPart(completion);
  const extracted = visible === null ? null : readAnswer(visible, gold, extraction);
  if (!extracted) return { ...unread(visible), f1: 0 };
  const given = answerWords(extracted);
  const wanted = answerWords(gold);
  // A gold answer such as "A" or "+" has no words to share.
  if (wanted.length === 0) {
    const verdict = gradeExact(completion, gold, extraction);
    return { ...verdict, f1: Number(verdict.correct) };
  }
  const shared = countShared(given, wanted);
  const f1 = (2 * shared) / (given.length + wanted.length);
  const reason = `${shared} of its ${given.length} words are among the gold answer's ${wanted.length}`;
  return { correct: f1 >= CORRECT_FROM_F1, extracted, reason, f1 };
}
