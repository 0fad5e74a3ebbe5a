// How a trained parameter's optimizer state is held, and what that costs the rank that holds the most.
import { isSmall, momentWords, partOf } from '../device/optimizer.js';
import type { MomentBits } from '../device/optimizer.js';
import type { ParameterSpec } from '../nn/parameters.js';

const FLOAT = Float32Array.BYTES_PER_ELEMENT;

export interface StateLayout {
  bits: MomentBits;
  /** That divide it. */
  ranks: number;
  /** They divide the float32 weights too. */
  dividesValues: boolean;
}

/**
 * A table keeps float32, as in transformers' Trainer. A rare token's row would share blocks with a common one's, and
 * its first moment would stick at a coarse code and move it for ever.
 */
export const momentBitsOf = (spec: ParameterSpec, bits: MomentBits = 32): MomentBits =>
  spec.use === 'projection' && !isSmall(spec) ? bits : 32;

const ownElements = (spec: ParameterSpec, ranks: number): number => partOf(spec, { rank: 0, ranks }).count;

/** Its gradient, which is whole, and its moments. */
export const stateBytes = (spec: ParameterSpec, { bits, ranks }: StateLayout): number =>
  FLOAT * (spec.rows * spec.columns + 2 * momentWords(ownElements(spec, ranks), momentBitsOf(spec, bits)));

/** Of a projection's float32 weights, those that only the other ranks hold. */
export const bytesElsewhere = (spec: ParameterSpec, { ranks, dividesValues }: StateLayout): number =>
  dividesValues ? FLOAT * (spec.rows * spec.columns - ownElements(spec, ranks)) : 0;
