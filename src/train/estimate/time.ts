// How long a stage will take: its passes, at the speed that the device has now. Rewards, tools and retries are left out.
import type { Demand } from '../../policy/memory.js';
import { isShared } from '../../policy/passes.js';
import { trainsScorer } from '../../recipe/schema.js';
import { Interrupted, messageOf } from '../../util/errors.js';
import { sum } from '../../util/numbers.js';
import type { Supervision } from '../../util/reporter.js';
import type { StagePlan } from '../stage-plan.js';
import { activeWeightsOf, measureSpeed } from './speed.js';
import type { Speed } from './speed.js';
import { completionsOf, workOf } from './workload.js';
import type { StageWork } from './workload.js';

const SHORT = 1 / 4;

/** In seconds, with the evaluations. The two differ where completions are generated. */
export interface TimeEstimate {
  /** If completions use a quarter of their limit, and all of it. */
  short: number;
  long: number;
}

function secondsOf(plan: StagePlan, plans: readonly StagePlan[], work: StageWork, speed: Speed): number {
  const { stage, rack, source, outside, memory } = plan;
  const { step, sharedTokens } = work;
  const promptsOf = ({ prompts, promptTokens }: Demand, shared: number): number =>
    shared + prompts * (promptTokens - shared);
  const generating = (demand: Demand, shared = 0): number => {
    const batch = Math.min(completionsOf(demand), memory.limits.replies);
    const rounds = (demand.completionTokens * completionsOf(demand)) / batch;
    return promptsOf(demand, shared) * speed.forward + rounds * speed.decoding(batch);
  };
  const sizeOf = (name = 'policy'): number => {
    const other = outside.get(name) ?? plans.find((one) => one.stage.name === name)?.source ?? source;
    return activeWeightsOf(other.config) / activeWeightsOf(source.config);
  };

  const tokens = promptsOf(step, sharedTokens) + completionsOf(step) * step.completionTokens;
  const { epochs, minibatches } = stage.type === 'rl' ? stage.updates : { epochs: 1, minibatches: 1 };
  const reading = tokens * speed.forward;
  const training = epochs * (tokens * speed.training + minibatches * speed.update);
  const eachStep = sum([
    work.generates ? generating(step, sharedTokens) : 0,
    trainsScorer(stage) && stage.scorer.frozen_trunk ? reading : training,
    ...rack.models.map((name) => sizeOf(name) * reading),
    ...[...rack.learners.values()].map((one) => sizeOf(one.source) * (reading + (one.optimised ? training : 0))),
  ]);
  return work.steps * eachStep + work.evaluations * sum(work.benches.map((bench) => generating(bench)));
}

/** Null over several ranks, and where the measurement fails, as on a GPU that has no room just now. */
export async function estimateTime(
  plan: StagePlan,
  plans: readonly StagePlan[],
  { reporter, signal }: Supervision,
): Promise<TimeEstimate | null> {
  if (isShared(plan.device)) return null;
  const [short, long] = [SHORT, 1].map((share) => workOf(plan, plan === plans.at(-1), share)) as [StageWork, StageWork];
  const generated = [...(long.generates ? [long.step] : []), ...long.benches].map(completionsOf);
  try {
    const speed = await measureSpeed(
      plan,
      long.step,
      Math.min(plan.memory.limits.replies, Math.max(0, ...generated)),
      signal,
    );
    const both = [short, long].map((work) => secondsOf(plan, plans, work, speed));
    // Under a token budget, short completions make for more steps.
    return { short: Math.min(...both), long: Math.max(...both) };
  } catch (error) {
    if (error instanceof Interrupted) throw error;
    reporter.warn(`The stage ${plan.stage.name} could not be timed: ${messageOf(error)}`);
    return null;
  }
}
