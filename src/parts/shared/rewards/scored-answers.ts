// For the parts that act on the forced answers that a reward such as `answer-likelihood` has left in its scores.
import { UserError } from '../../../util/errors.js';
import { suggest } from '../../../util/suggest.js';
import { Type } from '../../options.js';
import type { DetailedScore, ScoredRollout, Setting } from '../../seams.js';

export const likelihoodRewardOption = Type.String({
  default: 'answer-likelihood',
  description: 'The name of a reward of the type `answer-likelihood`.',
});

export function requireLikelihoodReward({ rewards }: Setting, reward: string, part: string): void {
  if (rewards.includes(reward)) return;
  throw new UserError(
    `${part} needs a reward named "${reward}", of the type answer-likelihood.${suggest(reward, rewards)}`,
  );
}

/** Undefined where the reward is missing. */
export function forcedAnswerOf({ scores }: ScoredRollout, reward: string): DetailedScore['probe'] {
  const { value, probe } = scores[reward]!;
  if (value !== null && !probe) throw new UserError(`the reward "${reward}" is not of the type answer-likelihood.`);
  return probe;
}
