import { sum } from '../../util/numbers.js';
import { Choice, definePart, Options } from '../define.js';
import type { Completion, Component, Mixture } from '../seams.js';

/** A component's weight for one completion: 0 where a gate is shut, null where the answer is missing. */
function weightFor({ open, scores, weight }: Component, index: number): number | null {
  if (open[index] === false) return 0;
  return open[index] === null || scores[index]!.value === null ? null : weight;
}

export const missingOption = Choice(['exclude', 'zero'], {
  default: 'exclude',
  description:
    '`exclude` leaves a rollout out of training if it lacks its main reward, or a score that others in its group have. ' +
    "Another reward that its whole group lacks pays the batch's mean. `zero` counts a missing score as 0, as TRL does. " +
    'Either way, a rollout with no score at all is left out.',
});

/** A score that is still missing adds nothing: see `settleMissing`. */
export function weightedSum(components: readonly Component[], completions: readonly Completion[]): Mixture[] {
  const weighted = components.map((component) => ({
    ...component,
    weights: completions.map((_, index) => weightFor(component, index)),
  }));
  return completions.map((_, index): Mixture => {
    if (weighted.every(({ weights, scores }) => weights[index] === null || scores[index]!.skipped))
      return { reward: null };
    let reward = 0;
    let tokenRewards: number[] | undefined;
    for (const { scores, weights } of weighted) {
      const [weight, { value, perToken }] = [weights[index], scores[index]!];
      if (!weight) continue;
      reward += weight * value!;
      if (perToken) tokenRewards = perToken.map((earned, token) => weight * earned + (tokenRewards?.[token] ?? 0));
    }
    const terms = weighted.map(({ weight, scores, weights }) => {
      const [applied = null, { value, perToken = [] }] = [weights[index], scores[index]!];
      return { weight, value: applied === null ? null : applied && value! + sum(perToken) };
    });
    return { reward, tokenRewards, terms };
  });
}

export default definePart({
  seam: 'mixer',
  type: 'sum',
  summary: 'Adds up the rewards by weight, each where its gates are open.',
  formula: 'reward = sum of weight * score',
  options: Options({ missing: missingOption }),
  create: () => ({ mix: weightedSum }),
});
