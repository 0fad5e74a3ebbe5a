// From a sampler's pick to rollouts: pose, allocate, start, generate and continue, by every step that has the hook.
import type { ProblemList } from '../../data/types.js';
import type {
  Generate,
  Prompt,
  Role,
  Rollout,
  RolloutStep,
  Sampler,
  SamplingContext,
  StepContext,
} from '../../parts/seams.js';
import { generate } from '../../parts/shared/generation/sample.js';
import { asSample, roleOf } from '../../parts/shared/generation/slots.js';
import { range } from '../../util/collections.js';
import { UserError } from '../../util/errors.js';
import { idOf } from './batch.js';

/** `firstGroup` is the number of the first. */
export async function pickPrompts(
  sampler: Sampler,
  steps: readonly RolloutStep[],
  { problems, count, firstGroup }: { problems: ProblemList; count: number; firstGroup: number },
  context: StepContext,
): Promise<Prompt[]> {
  const { tokenizer: plain, contextLength } = await context.model('policy');
  const tokenizer = context.agent?.prompting(plain) ?? plain;
  return (await sampler.pick(count, problems, context)).map((index, at) => {
    const [stored, group] = [problems.at(index)!, firstGroup + at];
    let problem = sampler.pose?.(stored, at, context) ?? stored;
    for (const step of steps) problem = step.pose?.(problem, group, context) ?? problem;
    const ids = tokenizer.encodePrompt(problem.prompt);
    if (problem !== stored && ids.length >= contextLength)
      throw new UserError(`as it is asked, problem ${problem.id} fills the context. Lower rollout.max_prompt_tokens.`);
    return { problem, index, group, context: ids };
  });
}

async function planSlots(
  prompts: readonly Prompt[],
  steps: readonly RolloutStep[],
  seed: number,
  context: SamplingContext,
) {
  const sizes = await steps.find((step) => step.allocate !== undefined)?.allocate!(prompts, context);
  let slots = prompts.flatMap(({ problem, group, context: ids }, at) =>
    range(sizes?.[at] ?? context.rollout.group).map((sample) =>
      asSample({ problem, group, context: ids }, sample, seed, context.step),
    ),
  );
  for (const step of steps) {
    const begun = new Map(slots.map((slot) => [idOf(context.step, slot), slot.prefix?.tokens ?? []]));
    slots = (await step.start?.(slots, context)) ?? slots;
    if (slots.some((slot) => begun.get(idOf(context.step, slot))?.some((id, at) => id !== slot.prefix?.tokens[at])))
      throw new UserError('two rollout steps both decide where a completion starts. Leave one out.');
  }
  return slots;
}

/** By group and sample, each with a whole role. A probe is never trained on or measured. */
function settled(rollouts: readonly (Omit<Rollout, keyof Role> & Partial<Role>)[]): Rollout[] {
  return rollouts
    .map((rollout) => {
      const usual = roleOf(rollout.origin ?? 'try');
      const { trained = usual.trained, measured = usual.measured } = usual.origin === 'probe' ? usual : rollout;
      return Object.assign(rollout, { origin: usual.origin, trained, measured });
    })
    .sort((a, b) => a.group - b.group || a.sample - b.sample);
}

export async function rollOut(
  prompts: readonly Prompt[],
  steps: readonly RolloutStep[],
  seed: number,
  context: SamplingContext,
): Promise<Rollout[]> {
  const whole = await steps.find((step) => step.rollOut !== undefined)?.rollOut!(prompts, context.rollout, context);
  if (whole) return settled(whole);

  const slots = await planSlots(prompts, steps, seed, context);
  const throughSteps = steps.reduceRight<Generate>(
    (next, step) => (step.generate ? (due, given) => step.generate!(due, next, given) : next),
    generate,
  );
  let rollouts = settled(await throughSteps(slots, context));
  for (const step of steps)
    rollouts = settled(rollouts.concat((await step.continue?.({ prompts, slots, rollouts }, context)) ?? []));
  return rollouts;
}
