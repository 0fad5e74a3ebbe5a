// Made-up outputs of a model, for finite differences.
import { range } from '../../../dist/util/collections.js';
import { frozen } from '../../support/frozen.js';
import { exampleOf, rolloutOf } from '../parts.js';

export const logs = (...probabilities) => Float64Array.from(probabilities, Math.log);
/** Two groups of ragged rollouts, with a token that the policy did not write and a rollout of half weight. */
export const RAGGED = frozen([
  exampleOf(rolloutOf(1, 3)),
  exampleOf(rolloutOf(0, 4, { written: Uint8Array.of(1, 0, 1, 1) })),
  exampleOf(rolloutOf(1, 1), { weight: 0.5 }),
  exampleOf(rolloutOf(0, 2, { group: 1 })),
  exampleOf(rolloutOf(0, 5, { group: 1 })),
]);

export const outputsFrom =
  (random) =>
  (sequences, width = 0) => {
    const row = () => range(width).map((rank) => Math.log((0.5 + random.uniform() / 2) / 2 ** (rank + 1)));
    return sequences.map(({ tokens }) => ({
      logProbs: Float64Array.from(tokens, () => -2 * random.uniform()),
      alternativeLogProbs: Float64Array.from(tokens.flatMap(row)),
      alternativeIds: Int32Array.from(tokens.flatMap(() => range(width))),
    }));
  };
