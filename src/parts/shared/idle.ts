// For a part that the rest of its recipe leaves little or nothing to do. `part` names it in a warning.
import type { PartContext } from '../define.js';
import type { Idleness, Setting, Trait } from '../part.js';

/** A run of up to this many steps is taken for a trial of the recipe, in which a part need not get to act. */
const TRIAL_STEPS = 20;

const firstWith = ({ parts = [] }: Setting, ...wanted: Trait[]) =>
  parts.find(({ traits }) => wanted.some((trait) => traits.includes(trait)));

/** For a part that acts on groups whose rollouts all fared alike, and on others too. */
export function warnIfUniformGroupsAreDropped(setting: Setting, context: PartContext, part: string): void {
  const filter = firstWith(setting, 'drops-uniform');
  if (!filter) return;
  context.warn(
    `The filter "${filter.name}" drops the groups that are all right or all wrong, before ${part} can act on them. ` +
      `To keep them: --set filters.${filter.name}.remove=true`,
  );
}

/** For a filter that `needs-all-wrong` groups. */
export function idleIfUniformGroupsAreDropped(setting: Setting): Idleness | undefined {
  const filter = firstWith(setting, 'drops-all-wrong', 'needs-all-wrong');
  if (!filter?.traits.includes('drops-all-wrong')) return undefined;
  return {
    why: `the filter "${filter.name}" first drops the groups that are all wrong`,
    remedy: `keep them: --set filters.${filter.name}.remove=true`,
  };
}

/** For a part that acts only through its group's baseline. */
export const idleIfPeersAreIgnored = (setting: Setting, remedy: string): Idleness | undefined =>
  firstWith(setting, 'ignores-peers') && { why: "this stage's advantages do not compare a group's rollouts", remedy };

/** For a modifier that chooses among a group's right rollouts, and among its wrong ones. */
export function idleAfterOnePair(setting: Setting): Idleness | undefined {
  const modifier = firstWith(setting, 'leaves-one-pair');
  if (!modifier) return undefined;
  return {
    why: `the modifier "${modifier.name}" first leaves each group one right rollout and one wrong`,
    remedy: `keep more: --set modifiers.${modifier.name}.count=2`,
  };
}

/** For a part that acts on a problem's past visits. A sampler gives the problems that it deals for each that it asks. */
export function noProblemReturns(setting: Setting, dealt?: number): Idleness | undefined {
  const { problems, steps, rollout } = setting;
  // Other samplers, retries and the small parts of a mix can bring a problem back sooner.
  if ((dealt === undefined && !firstWith(setting, 'deals-epochs')) || !rollout || rollout.retries > 0 || problems.parts)
    return;
  const asked = steps * rollout.prompts * (dealt ?? 1);
  if (asked > problems.length) return;
  return {
    why: `in ${steps} steps none of the ${problems.length} problems comes round again, so it has no past visit to act on`,
    remedy: `raise train.steps, or ask fewer problems: --set dataset.limit=${Math.ceil(asked / 4)}`,
  };
}

/** For a part that does nothing in its first `warmup` steps. `key` sets how many, and `times` may say `twice `. */
export function allWarmUp({ steps }: Setting, warmup: number, key: string, times = ''): Idleness | undefined {
  if (steps > warmup) return undefined;
  return { why: `all ${steps} steps lie within ${times}${key}`, remedy: `lower ${key}, or raise train.steps.` };
}

export function warnIfIdle(idle: Idleness | undefined, context: PartContext, part: string): undefined {
  if (idle) context.warn(`In this run ${part} does nothing: ${idle.why}. For it to act, ${idle.remedy}`);
}

/** For an idleness that more steps would end: it refuses a real run, and only warns a trial. */
export const unlessTrial = (idle: Idleness | undefined, { steps }: Setting, context: PartContext, part: string) =>
  steps > TRIAL_STEPS ? idle : warnIfIdle(idle, context, part);
