// Short answers to open questions, scored as HotpotQA's own evaluation does.
import { answeringPart } from './final-answer.js';
import { countShared } from './overlap.js';
import { declaredText } from './text.js';
import type { Extraction, Verdict } from './types.js';

const PUNCTUATION = /[!-/:-@[-`{-~]/g;
const ARTICLE = /(?<![\p{L}\p{N}])(?:a|an|the)(?![\p{L}\p{N}])/gu;
const CLOSED_ANSWERS = ['yes', 'no', 'noanswer'];

/** Lower case, with no ASCII punctuation, no English articles and single spaces. */
const normalAnswer = (text: string): string =>
  text.toLowerCase().replace(PUNCTUATION, '').replace(ARTICLE, ' ').replace(/\s+/g, ' ').trim();

/** A gold answer such as "The The" has nothing left once normalised, and must not equal every other such answer. */
function comparable(answer: string, gold: string): [string, string] {
  const wanted = normalAnswer(gold);
  return wanted ? [normalAnswer(answer), wanted] : [answer.trim().toLowerCase(), gold.trim().toLowerCase()];
}

export function matchesExactly(answer: string, gold: string): boolean {
  const [given, wanted] = comparable(answer, gold);
  return given === wanted;
}

/** As whole words, so that "no" is not found in "not known". */
export function containsGold(answer: string, gold: string): boolean {
  const [given, wanted] = comparable(answer, gold);
  return ` ${given} `.includes(` ${wanted} `);
}

/** A yes or a no is right or wrong, and shares no words with anything else. */
export function answerF1(answer: string, gold: string): number {
  const both = comparable(answer, gold);
  if (both.some((text) => CLOSED_ANSWERS.includes(text))) return Number(both[0] === both[1]);
  const [given, wanted] = both.map((text) => text.split(' ')) as [string[], string[]];
  return (2 * countShared(given, wanted)) / (given.length + wanted.length);
}

/** The last `<answer>` block; else a declared answer, a completion of one line or (when lenient) its last line. */
export function shortAnswer(completion: string, gold: string, extraction: Extraction): string | null {
  const visible = answeringPart(completion) ?? '';
  const close = visible.lastIndexOf('</answer>');
  const open = visible.lastIndexOf('<answer>', close);
  if (open >= 0 && close > open) return visible.slice(open + '<answer>'.length, close).trim() || null;
  // Whatever stands in other tags, such as a query, is no answer.
  const afterTags = visible.slice(visible.lastIndexOf('</') + 1).replace(/^\/\w+>/, '');
  const spoken = visible.includes('</') ? afterTags : visible;
  const lines = spoken.split('\n').filter((line) => line.trim());
  const line = lines.length === 1 || extraction === 'lenient' ? lines.at(-1)?.trim() : undefined;
  return declaredText(spoken, gold) ?? (line === undefined || /<\w+>/.test(line) ? null : line);
}

export function gradeQa(completion: string, gold: string, extraction: Extraction): Verdict {
  const extracted = shortAnswer(completion, gold, extraction);
  if (extracted === null) return { correct: false, extracted, reason: 'no final answer is declared' };
  const correct = matchesExactly(extracted, gold);
  return { correct, extracted, reason: correct ? 'equals the gold answer' : 'differs from the gold answer' };
}
