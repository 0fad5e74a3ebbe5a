// What a teacher is shown that the student was not: a solution, or feedback on the attempt.
import type { Static, TObject } from '@sinclair/typebox';
import { taskOf } from '../../../data/mix.js';
import type { Problem, Task } from '../../../data/types.js';
import type { Tokenizer } from '../../../model/types.js';
import { UserError } from '../../../util/errors.js';
import { suggest } from '../../../util/suggest.js';
import { Choice, Type } from '../../options.js';
import type { ScoredRollout, Setting } from '../../seams.js';
import { succeeds, successOption } from '../batch/success.js';
import { asTurn } from '../episode/as-text.js';
import { rewritePrompt } from '../generation/rewrite-prompt.js';
import { requirePlaceholders, requireReferences, requireRollouts } from '../preflight.js';

const SOLUTION_TEMPLATE = '{prompt}\n\nThis solution is correct:\n\n{solution}\n\nNow solve the problem yourself.';

export const teacherPromptOptions = {
  solution: Choice(['none', 'sibling', 'reference'], {
    default: 'none',
    description:
      'The solution that the teacher is shown: another rollout of the group that is right, without its `<think>` ' +
      "block, or the data's reference solution. A rollout with nothing to show is left out.",
  }),
  solution_template: Type.Optional(
    Type.String({
      description: "Makes the teacher's last user turn from {prompt} and {solution}; by default the task's.",
    }),
  ),
  feedback: Type.Optional(
    Type.String({
      description: 'A reward whose `reason` the teacher is shown, for a wrong rollout with no solution to show.',
    }),
  ),
  feedback_template: Type.String({
    default: '{prompt}\n\nAn earlier attempt failed, with this feedback:\n\n{feedback}\n\nNow solve the problem.',
    description: 'Makes that turn from {prompt} and {feedback}.',
  }),
  success_threshold: successOption,
};

type TeacherPrompting = Static<TObject<typeof teacherPromptOptions>>;

export function checkTeacherPrompt(options: TeacherPrompting, setting: Setting, part: string): void {
  const { solution, feedback } = options;
  if (solution === 'sibling') requireRollouts(setting, part, 2);
  if (solution === 'reference') requireReferences(setting, part);
  if (feedback !== undefined && !setting.rewards.includes(feedback))
    throw new UserError(`feedback names no reward: "${feedback}".${suggest(feedback, setting.rewards)}`);
  for (const shown of ['solution', 'feedback'] as const)
    requirePlaceholders(options[`${shown}_template`], ['prompt', shown], `${shown}_template`);
}

/** Undefined where the teacher should be shown something, and there is nothing. `group` includes `rollout`. */
export function teacherPrompt(
  rollout: ScoredRollout,
  group: readonly ScoredRollout[],
  task: Task,
  options: TeacherPrompting,
  teacher: Tokenizer,
): Problem['prompt'] | undefined {
  const { prompt, completion } = rollout.problem;
  if (options.solution === 'none' && options.feedback === undefined) return prompt;
  const isRight = (one: ScoredRollout): boolean => succeeds(one, options.success_threshold);
  const sibling = group.find((other) => other !== rollout && isRight(other))?.text;
  const solution = {
    none: undefined,
    sibling: sibling && asTurn(sibling.replace(/<think>.*?<\/think>\s*/gs, ''), teacher),
    reference: completion,
  }[options.solution];
  if (solution !== undefined)
    return rewritePrompt(
      prompt,
      options.solution_template ?? taskOf(task, rollout.problem).solutionTemplate ?? SOLUTION_TEMPLATE,
      'solution',
      solution,
    );
  const feedback = options.feedback !== undefined && !isRight(rollout) && rollout.scores[options.feedback]?.reason;
  return feedback ? rewritePrompt(prompt, options.feedback_template, 'feedback', asTurn(feedback, teacher)) : undefined;
}
