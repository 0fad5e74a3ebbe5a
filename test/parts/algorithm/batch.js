// A ragged batch of two groups, with random log-probabilities.
import { randomFloats } from '../../device/twins.js';
import { frozen } from '../../support/frozen.js';
import { contextOf, rolloutsOf, standIn } from './harness.js';

export const LENGTHS = frozen([3, 1, 6, 2, 5, 4]);
const draw = (seed, scale, centre = 0) =>
  LENGTHS.map((length, row) => [...randomFloats(length, 10 * seed + row, scale)].map((value) => centre + value));
export const [sampled, reference, logProbs, entropies] = frozen([
  draw(1, 0.3, -2),
  draw(2, 0.3, -2),
  draw(3, 0.3, -2),
  draw(4, 0.3, 2),
]);
export const rollouts = frozen(
  rolloutsOf(sampled, 3, (index) => ({
    outcome: Number(index % 2 === 0),
    written: index === 2 ? Uint8Array.of(1, 0, 0, 1, 1, 1) : undefined,
  })),
);

export const context = frozen(contextOf({ reference: standIn('logProbs', reference) }, { maxTokens: 8, log() {} }));
