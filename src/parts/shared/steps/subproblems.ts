// A problem as a ladder of subproblems, of which it is itself the last, and the span of a completion that answers each.
import { taskOf } from '../../../data/mix.js';
import type { Problem, Task } from '../../../data/types.js';
import { isRecord, range } from '../../../util/collections.js';
import { UserError } from '../../../util/errors.js';
import { jsonIn } from '../../../util/json.js';

/** The subproblems before the last. */
export type Ladder =
  | { kind: 'questions'; rungs: { question: string; answer: string }[] }
  /** Numbers that the reference solution works out on its way. */
  | { kind: 'results'; rungs: number[] };

/** A problem as it is put to the rollouts that climb its ladder. */
export interface Laddered extends Problem {
  ladder?: Ladder;
}

/** A span of a completion's characters. It is empty where the completion has none for a subproblem. */
export interface Attempt {
  start: number;
  end: number;
  right: boolean;
}

const RESULT = /=\s*\$?(-?\d+(?:,\d{3})*(?:\.\d+)?)[^=\n]*(?:\n+|$)/g;

/** The number after the last `=` of each line, and where that line ends. */
const resultsOf = (text: string): { value: number; end: number }[] =>
  [...text.matchAll(RESULT)].map((match) => ({
    value: Number(match[1]!.replaceAll(',', '')),
    end: match.index + match[0].length,
  }));

function questionsOf({ id, columns }: Problem, column: string): { question: string; answer: string }[] {
  const cell = columns[column] ?? [];
  const listed = typeof cell === 'string' ? jsonIn(cell.trim() || '[]') : cell;
  const refuse = (): never => {
    throw new UserError(`the column "${column}" of problem ${id} must be a list of {question, answer}.`);
  };
  if (!Array.isArray(listed)) return refuse();
  return listed.map((rung: unknown) => {
    const { question, answer } = isRecord(rung) ? rung : refuse();
    if (typeof question !== 'string' || (typeof answer !== 'string' && typeof answer !== 'number')) return refuse();
    return question.trim() && String(answer).trim() ? { question, answer: String(answer) } : refuse();
  });
}

/** Evenly spaced on the way to the problem itself, which makes `count` in all. */
function thinned<T>(rungs: readonly T[], count: number): T[] {
  const kept = Math.min(count, rungs.length + 1);
  return range(kept - 1).map((rung) => rungs[Math.round(((rung + 1) * (rungs.length + 1)) / kept) - 1]!);
}

/** From the row's column, or else from its reference solution. Undefined where neither gives a subproblem. */
export function ladderOf(problem: Problem, column: string, count: number): Ladder | undefined {
  const questions = questionsOf(problem, column);
  if (questions.length > 0) return { kind: 'questions', rungs: thinned(questions, count) };
  const results = resultsOf(problem.completion ?? '').slice(0, -1);
  return results.length > 0 ? { kind: 'results', rungs: thinned(results, count).map(({ value }) => value) } : undefined;
}

/** One for each subproblem, the problem itself last. They come in order, and never overlap. */
export function attemptsOf(text: string, problem: Problem, ladder: Ladder, task: Task): Attempt[] {
  const check = taskOf(task, problem).check!;
  let cursor = 0;
  const span = (start: number, end: number, right: boolean): Attempt => ({ start, end: (cursor = end), right });

  if (ladder.kind === 'results') {
    const results = resultsOf(text);
    const reached = ladder.rungs.map((wanted) => {
      const found = results.find(({ value, end }) => value === wanted && end > cursor);
      return span(cursor, found?.end ?? text.length, found !== undefined);
    });
    return [...reached, span(cursor, text.length, check(text, problem, 'strict').correct)];
  }
  const asked = ladder.rungs.map(({ answer }): Problem => ({
    ...problem,
    answer,
    aliases: undefined,
    choices: undefined,
  }));
  return [...asked, problem].map((subproblem, at) => {
    const [opening, closing] = [`<p${at + 1}>`, `</p${at + 1}>`];
    const start = text.indexOf(opening, cursor);
    const close = start < 0 ? -1 : text.indexOf(closing, start);
    if (close < 0) return span(cursor, cursor, false);
    const inside = text.slice(start + opening.length, close);
    return span(start, close + closing.length, check(inside, subproblem, 'lenient').correct);
  });
}
