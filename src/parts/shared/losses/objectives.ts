// Objectives that are linear in the model's outputs, for the losses that know their slopes beforehand.
import type { Objective } from '../../../model/types.js';
import { gather } from './tokens.js';

/** The sum of -weight * log p. `weights` is [sequence][token], and may be negative. */
export function weightedLikelihood(weights: readonly ArrayLike<number>[]): Objective {
  return (slice, { logProbs }, gradients) =>
    gather(slice, weights).reduce((loss, weight, at) => {
      gradients.logProbs[at]! -= weight;
      return loss - weight * logProbs[at]!;
    }, 0);
}

/** An example, or a rollout. */
type Masked = { mask?: Uint8Array; written?: Uint8Array };

/** One slope for all the tokens of a sequence that its mask leaves. The loss's value belongs in its `offset`. */
export function sequenceSlopes(
  slopes: ArrayLike<number>,
  sequences: readonly Masked[],
  output: 'logProbs' | 'values' = 'logProbs',
): Objective {
  return ({ sequence, token }, _outputs, gradients) => {
    sequence.forEach((index, at) => {
      const { written, mask = written } = sequences[index]!;
      if (mask?.[token[at]!] !== 0) gradients[output]![at]! += slopes[index]!;
    });
    return 0;
  };
}
