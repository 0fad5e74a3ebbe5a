// Settles on one answer for a completion. The gold plays no part in this.
import { lastDeclared, SEARCHED_LENGTH } from '../final-answer.js';
import type { Extraction } from '../types.js';
import { withBudget } from './budget.js';
import { isCoveredBy } from './compare.js';
import { afterthought, declarations, type Declaration } from './declarations.js';
import { lastExpression } from './prose.js';
import { MAX_ANSWER_LENGTH, readAnswer } from './read.js';
import { withDecimalPoint, withoutRemarks } from './remarks.js';

/** More declarations than this are a list, whatever stands between them. */
const MOST_WEIGHED = 100;
const EXPRESSION_WINDOW = 2000;
const MERGE_BUDGET = 5000;

export interface Extracted {
  answer: string;
  form: Declaration['form'] | 'several' | 'undeclared';
}

/** Declarations that disagree become one list, which only a gold with all of those parts can match. */
function merge(declared: Declaration[]): Extracted {
  const last = declared.at(-1)!;
  const written = [...new Set(declared.map(({ answer }) => answer))];
  if (written.length === 1) return { answer: last.answer, form: last.form };
  const everything: Extracted = { answer: written.join(', '), form: 'several' };
  if (everything.answer.length > MAX_ANSWER_LENGTH) return everything;
  return withBudget(
    MERGE_BUDGET,
    () => {
      // A box is usually the most careful wording of the answer.
      const main = declared.findLast(({ form }) => form === 'box') ?? last;
      const whole = readAnswer(main.answer, 'reply');
      const kept = written.filter(
        (answer) => answer === main.answer || !isCoveredBy(readAnswer(answer, 'reply'), whole),
      );
      return kept.length === 1 ? { answer: main.answer, form: main.form } : { ...everything, answer: kept.join(', ') };
    },
    everything,
  );
}

/** `3/4 (or 0.75)` gives `3/4`, provided that the two are equal. */
function withoutRestatement(answer: string): string {
  const [, value, again] = /^(.+) \(or (.+)\)$/.exec(answer) ?? [];
  if (!value || !again) return answer;
  const covers = (whole: string, part: string): boolean =>
    isCoveredBy(readAnswer(part, 'reply'), readAnswer(whole, 'reply'));
  return withBudget(MERGE_BUDGET, () => covers(value, again) && covers(again, value), false) ? value : answer;
}

/**
 * `text` is a completion's answering part. Its last word comes first, and then other readings: all that it has not taken back,
 * since the parts of one answer may be boxed far apart, and its numbers as its own language writes them.
 */
export function extract(text: string, extraction: Extraction, kind: 'maths' | 'any' = 'maths'): Extracted[] {
  const ending = text.slice(-SEARCHED_LENGTH);
  const stated = declarations(ending);
  if (kind === 'maths' && stated.length > 0) stated.push(...afterthought(ending, stated.at(-1)!));
  const declared = stated.map((one) =>
    kind === 'any' || one.form === 'box' || one.isList || one.isUnread || one.answer.length > MAX_ANSWER_LENGTH
      ? one
      : { ...one, answer: withoutRemarks(withoutRestatement(one.answer)) },
  );
  if (declared.length > MOST_WEIGHED) return [merge(declared)];
  if (declared.length > 0) {
    const { last, standing } = lastDeclared(ending, declared, extraction);
    const found = (last.length === standing.length ? [last] : [last, standing]).map(merge);
    const local = last.at(-1)!.hasDecimalComma ? [{ ...found[0]!, answer: withDecimalPoint(found[0]!.answer) }] : [];
    return [...found, ...local];
  }
  const answer = extraction === 'lenient' ? lastExpression(ending.slice(-EXPRESSION_WINDOW)) : null;
  return answer ? [{ answer, form: 'undeclared' }] : [];
}
