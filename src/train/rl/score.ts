// Scoring rollouts, by the recipe's rewards and by the task's own checker.
import { taskOf } from '../../data/mix.js';
import type { RolloutSettings } from '../../parts/common.js';
import type { Rollout, SamplingContext, ScoredRollout, StepContext } from '../../parts/seams.js';
import { totalReward } from '../../parts/shared/batch/total.js';
import { spoiledBy } from '../../parts/shared/mixture/missing.js';
import { RewardSet } from '../../parts/shared/mixture/reward-set.js';
import { idOf } from './batch.js';

async function isCorrect({ text, problem, success, turns }: Rollout, context: StepContext): Promise<boolean | null> {
  if (spoiledBy({ turns })) return null;
  const { check } = taskOf(context.task, problem);
  if (success !== undefined || !check) return success ?? null;
  const verdict = await (check.later ?? check)(text, problem, 'strict', context.signal);
  return verdict.missing ? null : verdict.correct;
}

export async function score(
  rollouts: readonly Rollout[],
  rewards: RewardSet,
  context: StepContext,
): Promise<ScoredRollout[]> {
  const rewarded = await rewards.score(rollouts, context);
  const correct = await Promise.all(rollouts.map((rollout) => isCorrect(rollout, context)));
  return rollouts.map((rollout, index) => ({
    ...rollout,
    ...rewarded[index]!,
    id: idOf(context.step, rollout),
    correct: correct[index]!,
    earned: totalReward(rewarded[index]!),
    weight: 1,
    known: undefined,
  }));
}

/** For the parts that need rewards while they sample. */
export function samplingContext(step: StepContext, rewards: RewardSet, rollout: RolloutSettings): SamplingContext {
  const context = { ...step, rollout };
  return {
    ...context,
    outcomes: (rollouts) => rewards.outcomes(rollouts, context),
    score: (rollouts) => score(rollouts, rewards, context),
  };
}
