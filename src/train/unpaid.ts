// Refuses a main reward that would not pay right completions, such as `math` where the answers are brackets.
import { waysToGive } from '../data/gold-fault.js';
import type { Task } from '../data/types.js';
import type { DetailedScore, Reward, RewardContext } from '../parts/seams.js';
import { outcomeOrder } from '../parts/shared/mixture/formulas.js';
import { originOf } from '../recipe/origins.js';
import { spacedItems } from '../util/lazy-list.js';
import { Idle } from './idle.js';
import type { StagePlan } from './stage-plan.js';

/** Each is both a checker and a reward, and needs nothing but a completion's text and the gold. */
const GRADERS = ['math', 'choice', 'exact', 'f1', 'qa', 'json'];
const TRIED_PROBLEMS = 200;

const CONTEXT: RewardContext = { step: 0, model: () => Promise.reject(new Error('a grader needs no model')) };

/** An answer that `reward` does not pay, unless it pays `share` of those that are tried, and at least one. */
async function unpaidGold(reward: Reward, { train }: Task, share: number): Promise<string | undefined> {
  const problems = [...spacedItems(train, TRIED_PROBLEMS)];
  let paid = 0;
  let unpaid: string | undefined;
  for (const problem of problems) {
    const completions = waysToGive(problem.answer ?? '').map((text, sample) => ({
      problem,
      text,
      group: 0,
      sample,
      finish: 'stop' as const,
    }));
    const scores = (await reward.score(completions, CONTEXT)) as DetailedScore[];
    if (!scores.some(({ value }) => value)) unpaid ??= problem.answer ?? '';
    else if (++paid >= share * problems.length) return undefined;
  }
  return unpaid;
}

export async function refuseUnpaid({ steering: { stage }, rack, task: whole }: StagePlan): Promise<void> {
  if (stage.type !== 'rl') return;
  const parts = whole.parts?.filter(({ weight }) => weight > 0) ?? [{ name: whole.name, task: whole }];
  for (const { name, task } of parts) {
    const [main, ...others] = outcomeOrder(stage.rewards).filter(({ datasets }) => datasets?.includes(name) ?? true);
    if (!main || !GRADERS.includes(main.type) || !GRADERS.includes(task.checker) || main.type === task.checker)
      continue;
    const reward = rack.find('reward', main) as Reward;
    const unpaid = await unpaidGold(reward, task, 0.5);
    if (unpaid === undefined) continue;
    // It may leave a part of a mix, or one kind of a file's rows, to another reward.
    if (others.length > 0 && (await unpaidGold(reward, whole, whole.parts ? 0 : 0.1)) === undefined) continue;
    throw new Idle(
      `the reward "${main.name}" would pay no right completion to most of ${name}, whose answers, such as ` +
        `${JSON.stringify(unpaid.slice(0, 40))}, have the checker "${task.checker}". ` +
        `Give it the reward {type: ${task.checker}}.`,
      originOf(main, 'type'),
    );
  }
}
