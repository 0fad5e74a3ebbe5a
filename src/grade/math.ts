// The maths grader: see docs/grading.md for its rules.
import { answeringPart } from './final-answer.js';
import { withBudget } from './math/budget.js';
import { compareAnswers, countParts, type Outcome } from './math/compare.js';
import { boxes, hashLines } from './math/declarations.js';
import { extract, type Extracted } from './math/extract.js';
import { MAX_ANSWER_LENGTH, readAnswer, type Answer } from './math/read.js';
import { noAnswer } from './types.js';
import type { Extraction, Verdict } from './types.js';

export { stripReasoning } from './final-answer.js';

const REASONS: Record<Outcome | 'too costly', string> = {
  same: 'same as the gold answer',
  equivalent: 'equivalent to the gold answer',
  different: 'differs from the gold answer',
  'other unit': 'the unit differs from the gold answer',
  'too costly': 'too large to compare with the gold answer',
};
const COMPARISON_BUDGET = 20_000;
const UNFINISHED_SUM = /^[-(\s]*\d+(?:[)\s]*[-+*×][-(\s]*\d+)+[)\s]*$/;

export function extractAnswer(completion: string, extraction: Extraction): string | null {
  const text = answeringPart(completion);
  return text === null ? null : (extract(text, extraction, 'any')[0]?.answer ?? null);
}

/** Whether the completion declares answers that disagree, and more of them than `gold` has parts. */
export function declaresGuesses(completion: string, gold: string | null): boolean {
  const [found] = extract(answeringPart(completion) ?? '', 'strict');
  if (found?.form !== 'several') return false;
  if (gold === null || Math.max(gold.length, found.answer.length) > MAX_ANSWER_LENGTH) return true;
  const count = (text: string, role: 'gold' | 'reply'): number | undefined => {
    const tree = readAnswer(text, role).readings[0]?.tree;
    return tree && countParts(tree);
  };
  return Math.max(2, count(found.answer, 'reply') ?? Infinity) > (count(gold.trim(), 'gold') ?? 1);
}

/** The gold, or why it cannot be used. */
function readGold(gold: string): Answer | string {
  if (gold.length > MAX_ANSWER_LENGTH) return `the answer is longer than ${MAX_ANSWER_LENGTH} characters`;
  const answer = readAnswer(gold.trim(), 'gold');
  if (answer.spelling.replace(/[{}]/g, '') === '') return 'the answer is empty';
  if (/^(?:nan|null|n\/a|\[objectobject\])$/i.test(answer.spelling))
    return 'the answer is a placeholder for a missing value';
  if (answer.readings.length > 0) return answer;
  const count = (pattern: RegExp): number => answer.spelling.match(pattern)?.length ?? 0;
  if (count(/\{/g) !== count(/\}/g)) return 'the answer has unbalanced braces';
  if (answer.isCutShort) return 'the answer stops in the middle of a formula';
  // Words, and notation that the parser lacks, can still be matched by their spelling.
  return /[\p{L}…]|\d[-:]\d/u.test(answer.spelling) ? answer : 'the answer is neither maths nor words';
}

/** Why a gold answer cannot be used, or null when it can. */
export function goldProblem(gold: string): string | null {
  const answer = readGold(gold);
  return typeof answer === 'string' ? answer : null;
}

/** The gold inside a reference solution: after `####`, or else in the last box. */
export function goldFromSolution(solution: string): string | null {
  const line = hashLines(solution).at(-1)?.answer;
  const box = boxes(solution).at(-1)?.answer;
  return (line && !line.includes('\\boxed') ? line : box) ?? null;
}

function judge({ answer, form }: Extracted, gold: Answer, extraction: Extraction, tolerance: number): Verdict {
  const wrong = (reason: string): Verdict => ({ correct: false, extracted: answer, reason });
  if (answer.length > MAX_ANSWER_LENGTH) return wrong('the answer is too long');
  // Otherwise `A: 47+5` would be paid for copying out the question.
  if (
    extraction === 'strict' &&
    form === 'line' &&
    UNFINISHED_SUM.test(answer) &&
    !UNFINISHED_SUM.test(gold.spelling)
  ) {
    return wrong('the arithmetic is not worked out');
  }
  const outcome = withBudget<keyof typeof REASONS>(
    COMPARISON_BUDGET,
    () => compareAnswers(readAnswer(answer, 'reply'), gold, tolerance),
    'too costly',
  );
  if (outcome === 'same' || outcome === 'equivalent')
    return { correct: true, extracted: answer, reason: REASONS[outcome] };
  return wrong(form === 'several' ? 'several different answers' : REASONS[outcome]);
}

/**
 * Never throws, and does a bounded amount of work. Whatever `strict` accepts, `lenient` accepts too. A number may be off
 * by less than `tolerance`, as a share of the gold.
 */
export function gradeMath(completion: string, gold: string, extraction: Extraction, tolerance = 0): Verdict {
  const text = answeringPart(completion);
  if (text === null) return noAnswer('the reasoning block is never closed');
  const [found, ...readings] = extract(text, extraction);
  const expected = readGold(gold);
  if (typeof expected === 'string')
    return { correct: false, extracted: found?.answer ?? null, reason: `unusable gold: ${expected}` };
  if (!found) return noAnswer(extraction === 'strict' ? 'no declared final answer' : 'no answer found');
  const verdict = judge(found, expected, extraction, tolerance);
  if (verdict.correct || found.form === 'undeclared') return verdict;
  const others = extraction === 'strict' ? readings : [...readings, ...extract(text, 'strict')];
  const verdicts = others.flatMap((other) =>
    other.answer !== found.answer ? judge(other, expected, extraction, tolerance) : [],
  );
  return verdicts.find(({ correct }) => correct) ?? verdict;
}
