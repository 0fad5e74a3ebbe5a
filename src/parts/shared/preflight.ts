// Needs that several parts have.
import { placeholdersOf } from '../../data/template.js';
import type { Problem } from '../../data/types.js';
import { UserError } from '../../util/errors.js';
import { some } from '../../util/lazy-list.js';
import { suggest } from '../../util/suggest.js';
import type { RolloutSettings } from '../common.js';
import type { Setting } from '../part.js';

/** `part` names it in the message, as in `the loss "classifier"`. */
export function requireRollouts({ rollout }: Setting, part: string, leastGroup = 1): RolloutSettings {
  if (!rollout) throw new UserError(`${part} needs a stage of type rl.`);
  if (rollout.group < leastGroup)
    throw new UserError(
      `${part} needs a rollout.group of at least ${leastGroup}, to compare rollouts with each other.`,
    );
  return rollout;
}

/** `option` names the key that holds `name`, as in `mixer.order`. */
export function requireReward(rewards: readonly string[], name: string, option: string): void {
  if (!rewards.includes(name))
    throw new UserError(`${option} names "${name}", which is not one of the rewards.${suggest(name, rewards)}`);
}

/** Refuses a model that is neither one of `others` nor an earlier stage. `role` names it in the message. */
export function requireModel(
  { stages }: Setting,
  name: string,
  role = 'model',
  others = ['policy', 'reference'],
): void {
  const known = [...others, ...stages];
  if (!known.includes(name)) throw new UserError(`no ${role} is named "${name}".${suggest(name, known)}`);
}

/** A teacher scores the policy's own tokens. */
export function requireTeacher(setting: Setting, name: string, others: string[]): void {
  requireModel(setting, name, 'teacher', others);
  if (setting.tokenizerOf(name).size !== setting.tokenizer.size)
    throw new UserError(`the teacher "${name}" must have the policy's tokenizer.`);
}

/** `what` is the kind of tool or environment that would serve. */
export function requireEpisodes({ episodes }: Setting, part: string, what: string): void {
  if (!episodes) throw new UserError(`${part} needs ${what}; see docs/agents.md.`);
}

export function requireChecker({ task }: Setting, part: string): void {
  if (!task.check) throw new UserError(`${part} needs answers to check, and ${task.name} has none.`);
}

/** `option` names the key that holds the template, as in `rollout.slot`. */
export function requirePlaceholders(template: string | undefined, names: readonly string[], option: string): void {
  const lacking = template !== undefined && names.find((name) => !placeholdersOf(template).includes(name));
  if (lacking) throw new UserError(`${option} lacks {${lacking}}.`);
}

/** Refuses data in which no problem `has` something. `need` says who needs what. */
export function requireData(setting: Setting, has: (problem: Problem) => unknown, need: string, advice: string): void {
  if (!some(setting.problems, has)) throw new UserError(`${need}, and ${setting.task.name} has none. ${advice}`);
}

export function requireReferences(setting: Setting, part: string): void {
  const advice = 'Name their column in dataset.fields.completion.';
  requireData(setting, ({ completion }) => completion !== undefined, `${part} needs reference solutions`, advice);
}
