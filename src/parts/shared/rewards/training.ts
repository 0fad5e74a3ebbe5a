// For the rewards that read the model, and so work only in training.
import type { Task } from '../../../data/types.js';
import { UserError } from '../../../util/errors.js';
import type { RolloutSettings } from '../../common.js';
import type { Completion, RewardContext, Rollout } from '../../seams.js';

export type Sampled = Completion &
  Required<Pick<Completion, 'context' | 'tokens' | 'logProbs' | 'entropies'>> &
  Pick<Rollout, 'written'>;

/** `name` is the reward's. */
export function inTraining(
  name: string,
  completions: readonly Completion[],
  { task, rollout }: RewardContext,
): { rollouts: readonly Sampled[]; task: Task; settings: RolloutSettings } {
  if (!task || !rollout)
    throw new UserError(
      `the reward "${name}" needs the model that is being trained, and rlr score loads no models. To see its scores, train one step and use rlr samples.`,
    );
  return { rollouts: completions as readonly Sampled[], task, settings: rollout };
}
