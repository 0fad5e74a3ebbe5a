// A problem as users' functions and formulas see it. The problem itself is hashed and stored, and stays as it is.
import { taskOf } from '../../../data/mix.js';
import { DATASET_NAMES } from '../../../data/spec.js';
import type { Problem } from '../../../data/types.js';
import type { RewardContext } from '../../scores.js';

/** The built-in name or the path of the data that a problem came from. */
export function sourceOf(problem: Problem, { task, dataset }: RewardContext): string | undefined {
  return task ? taskOf(task, problem).name : (dataset?.mix?.[problem.dataset ?? ''] ?? dataset)?.source;
}

/** A user's file keeps its columns. The built-in ones all have the gold in `answer`, and the working in `solution`. */
export function withUsualColumns(problem: Problem, context: RewardContext): Problem {
  const source = sourceOf(problem, context);
  if (!DATASET_NAMES.includes(source ?? '')) return problem;
  const { columns, completion } = problem;
  // GSM8K's `answer` is the working, and a few of its whole numbers are written as 1,080.
  const [answer, working] =
    source === 'gsm8k'
      ? [problem.answer?.replaceAll(',', '') ?? null, columns.answer]
      : [problem.answer, columns.solution ?? columns.rationale ?? completion];
  const solution: unknown = Array.isArray(working) ? working[0] : working;
  const usual = { ...(answer !== null && { answer }), ...(solution !== undefined && { solution }) };
  return { ...problem, answer, columns: { ...columns, ...usual } };
}
