// For the parts whose own model, which has the part's name, learns beside the policy.
import type { Continuation, Objective, UpdateOptions, UpdateResult } from '../../../model/types.js';
import type { PartContext } from '../../define.js';
import { NonNegative } from '../../options.js';
import type { Lesson, LossContext, ScoredRollout } from '../../seams.js';

export const lrScaleOption = (fallback: number) =>
  NonNegative(fallback, "Its learning rate, as a multiple of the policy's.");

/** Those that the policy trained on and that the reward scored in this very step, each once. */
export function taughtRollouts({ minibatches }: Lesson, reward: string, step: number): ScoredRollout[] {
  const rollouts = new Set(minibatches.flat().flatMap(({ rollout }) => rollout ?? []));
  return [...rollouts].filter(({ scores, sampledAt }) => sampledAt === step && scores[reward]!.value !== null);
}

export async function updateLearner(
  part: PartContext,
  context: LossContext,
  sequences: readonly Continuation[],
  objective: Objective,
  options: UpdateOptions,
): Promise<UpdateResult> {
  const result = await (await context.model(part.name)).update(sequences, objective, options);
  if (!result.applied)
    part.warn(`Step ${context.step}: the gradient of "${part.name}" was not finite, so it did not learn.`);
  return result;
}
