// Refuses a checker that would call every completion wrong, since it leaves the verdict to an environment that is not there.
import { tasksIn } from '../data/mix.js';
import type { Bench, Task } from '../data/types.js';
import type { Stage } from '../recipe/schema.js';
import { UserError } from '../util/errors.js';

/** `stage` is the one whose environment would play them, if there is a recipe. */
export function requireCheckable(graded: readonly Pick<Bench, 'name' | 'checker'>[], stage?: Stage): void {
  const environment = stage?.type === 'rl' ? stage.environment?.type : undefined;
  // The environment `answer`, which tools bring with them, gives no verdicts.
  if (environment !== undefined && environment !== 'answer') return;
  const lack = environment ? 'the environment "answer" never says so' : 'there is no environment';
  for (const { name, checker } of graded) {
    const problem = `${name} leaves it to an environment to say whether a completion is right, and ${lack}.`;
    if (checker === 'environment')
      throw new UserError(
        `${problem} Give an rl stage one that returns \`success\` (see docs/agents.md), or choose another dataset.checker.`,
      );
    if (checker === 'lab-facts')
      throw new UserError(`${problem} Use a recipe with the environment "lab-facts", such as lab-facts.`);
  }
}

/** Only the last stage is evaluated, and sft and dpo check nothing while they train. */
export function requireCheckableStages(plans: readonly { stage: Stage; task: Task; benches: Bench[] }[]): void {
  for (const { stage, task } of plans)
    if (stage.type !== 'sft' && stage.type !== 'dpo') requireCheckable(tasksIn(task), stage);
  requireCheckable(plans.at(-1)!.benches, plans.at(-1)!.stage);
}
