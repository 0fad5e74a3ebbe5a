import { taskOf } from '../../../data/mix.js';
import type { Task } from '../../../data/types.js';
import type { Completion } from '../../scores.js';

/** A completion's own final answer, as the task's checker reads it, or else the maths grader. */
export async function declaredAnswer(
  task: Task,
  { text, problem }: Pick<Completion, 'text' | 'problem'>,
): Promise<string | null> {
  const { check } = taskOf(task, problem);
  const answer = check
    ? check(text, problem, 'strict').extracted
    : (await import('../../../grade/math.js')).extractAnswer(text, 'strict');
  return answer?.trim() || null;
}
