// A score relative to those of the reference model's own completions to the same prompt.
import type { Static } from '@sinclair/typebox';
import { logisticLoss, sigmoid } from '../../../util/logistic.js';
import { mean, standardDeviation } from '../../../util/numbers.js';
import { Choice, Count, Options, Positive } from '../../options.js';
import type { Completion, RewardContext } from '../../scores.js';
import { sampleRollouts } from '../generation/sample.js';
import { byGroup, slotsOf } from '../generation/slots.js';

const NORMAL_85TH_PERCENTILE = 1.036;

export const baselineOptions = Options(
  {
    samples: Count(1, 'Reference completions to each prompt.', 256),
    transform: Choice(['sigmoid', 'center', 'tanh', 'log-sigmoid'], {
      default: 'sigmoid',
      description:
        "Of the score less a reference completion's, averaged over them. `log-sigmoid` is of the score less their 85th percentile.",
    }),
    slope: Positive(1, 'Multiplies that difference.'),
  },
  {
    description:
      "Pays how a completion compares with the reference model's completions to its prompt. Only in training.",
  },
);

export type BaselineSettings = Static<typeof baselineOptions>;

export function againstBaseline(
  score: number,
  others: readonly number[],
  { transform, slope }: BaselineSettings,
): number {
  if (transform === 'log-sigmoid')
    return -logisticLoss(slope * (score - mean(others) - NORMAL_85TH_PERCENTILE * standardDeviation(others)), 1);
  const curve = { sigmoid, tanh: Math.tanh, center: (gap: number) => gap }[transform];
  return mean(others.map((other) => curve(slope * (score - other))));
}

/** Some for each group. The problem decides the draws, so it meets the same completions at every step. */
export async function referenceCompletions(
  completions: readonly Completion[],
  { samples }: BaselineSettings,
  seed: number,
  context: RewardContext,
): Promise<Completion[]> {
  const slots = byGroup(completions).flatMap(([first]) => {
    const { problem, group, context: ids } = first!;
    return slotsOf(
      { problem, context: [...ids!], group },
      samples,
      seed,
      'baseline',
      problem.dataset ?? '',
      problem.id,
    );
  });
  return sampleRollouts(await context.model('reference'), slots, context.rollout!, context);
}
