// For the parts that read another reward's step scores.
import { UserError } from '../../../util/errors.js';
import { suggest } from '../../../util/suggest.js';
import { Type } from '../../options.js';
import type { Signal } from '../../part.js';

export const stepRewardOption = Type.String({
  default: 'process',
  description: 'The name of a reward that scores steps or tokens.',
});

/** `part` names it in the message, as in `filters.consistent`. */
export const howToAddSteps = (name: string, more = ''): string =>
  `Add yours to the recipe's rewards, as in {type: python, source: "rewards.py:${name}", name: ${name}, split: lines${more}}. ` +
  'The function is given `completion_steps`, and returns {"steps": [a score for each]} for each completion. For a PRM or a ' +
  'judge instead, see docs/credit.md.';

/** The rewards behind the names that a formula reads. A name with a dot, such as `process.min`, reads steps. */
export function rewardsRead(names: readonly string[], rewards: readonly string[]): Signal[] {
  return names.flatMap((name): Signal[] => {
    const [reward, summary] = name.split('.') as [string, string?];
    if (rewards.includes(reward) && (summary !== undefined || reward !== 'outcome'))
      return [summary === undefined ? `score:${reward}` : `steps:${reward}`];
    return name === 'outcome' ? [name] : [];
  });
}

export function requireStepReward(rewards: readonly string[], reward: string, part: string): void {
  if (rewards.includes(reward)) return;
  throw new UserError(
    `${part} needs a reward named "${reward}" that scores steps.${suggest(reward, rewards)} ${howToAddSteps(reward, ', weight: 0')}`,
  );
}
