// Tells the answers to one problem apart, for the parts that count them.
import { taskOf } from '../../../data/mix.js';
import type { Task } from '../../../data/types.js';
import { UserError } from '../../../util/errors.js';
import type { Completion, Setting } from '../../seams.js';

/** All right answers share a key. Wrong ones do if they are one number, or one text but for spaces. Null is no answer. */
export function answerKeyOf({ text, problem }: Completion, task: Task): string | null {
  const verdict = taskOf(task, problem).check?.(text, problem, 'strict');
  if (verdict?.correct) return 'right';
  const answer = verdict?.extracted?.replace(/\s+/g, '');
  if (!answer) return null;
  return `=${/^[+-]?\d{1,12}(\.\d{1,6})?$/.test(answer) ? Number(answer) : answer}`;
}

export function requireAnswers({ task }: Setting, part: string): void {
  if (!task.check || ['constraints', 'tests', 'environment'].includes(task.checker))
    throw new UserError(`${part} needs a checker that reads final answers: set dataset.checker.`);
}
