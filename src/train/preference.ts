import { taskOf } from '../data/mix.js';
import type { Preference, Problem, Task } from '../data/types.js';
import { encodeConversation } from '../model/conversation.js';
import type { Encoded } from '../model/conversation.js';
import type { Tokenizer } from '../model/types.js';
import { UserError } from '../util/errors.js';

/** A problem's pair of completions, from its row or from the program that made it. */
export function preferenceOf(problem: Problem, task: Task, tokenizer: Tokenizer): Preference | undefined {
  const pair = problem.preference ?? taskOf(task, problem).preferenceOf?.(problem);
  if (pair?.continuesPrompt && tokenizer.renderPrompt(problem.prompt) !== problem.prompt) {
    throw new UserError(
      `${task.name} has no prompt column, so its pairs are whole texts, which a chat template or a system message ` +
        'would cut in two. Set model.chat to false and leave dataset.system out, or give the prompt a column of its own.',
    );
  }
  return pair;
}

/** What a `dpo` stage compares: the conversation with the chosen completion, and with the rejected one. */
export function pairOf(problem: Problem, task: Task, tokenizer: Tokenizer): Encoded[] | undefined {
  const pair = preferenceOf(problem, task, tokenizer);
  if (!pair) return undefined;
  const { chosen, rejected } = pair.messages ?? pair;
  const sides = [chosen, rejected].map((reply) => encodeConversation(tokenizer, { prompt: problem.prompt, reply }));
  return sides.every((side) => side !== undefined) ? sides : undefined;
}
