// How a trained parameter's optimizer state is held, and what that costs the rank that holds the most.
import type { Storage } from '../device/memory.js';
import { isSmall, momentWords, partOf } from '../device/optimizer.js';
import type { MomentBits } from '../device/optimizer.js';
import type { ParameterSpec } from '../nn/parameters.js';
import { sum } from '../util/numbers.js';

const FLOAT = Float32Array.BYTES_PER_ELEMENT;

export interface StateLayout {
  bits: MomentBits;
  /** That divide it. */
  ranks: number;
  /** They divide the float32 weights too. */
  dividesValues: boolean;
}

export const WHOLE_STATE: StateLayout = { bits: 32, ranks: 1, dividesValues: false };

/**
 * A table keeps float32, as in transformers' Trainer. A rare token's row would share blocks with a common one's, and
 * its first moment would stick at a coarse code and move it for ever.
 */
export const momentBitsOf = (spec: ParameterSpec, bits: MomentBits = 32): MomentBits =>
  spec.use === 'projection' && !isSmall(spec) ? bits : 32;

const elementsOf = (spec: ParameterSpec, ranks = 1): number => partOf(spec, { rank: 0, ranks }).count;

/** Their gradients, which are whole, and their moments. */
export const stateBytes = (specs: readonly ParameterSpec[], { bits, ranks }: StateLayout): number =>
  FLOAT *
  sum(specs.map((spec) => elementsOf(spec) + 2 * momentWords(elementsOf(spec, ranks), momentBitsOf(spec, bits))));

/** The float32 weights that only the other ranks hold. */
export const bytesElsewhere = (spec: ParameterSpec, storage: Storage, { ranks, dividesValues }: StateLayout): number =>
  dividesValues && storage === 'projection' ? FLOAT * (elementsOf(spec) - elementsOf(spec, ranks)) : 0;

/** On its way to or from a checkpoint, a coded or divided moment is whole in the host's memory, and so is the one before. */
export const passingBytes = (specs: readonly ParameterSpec[], { bits, ranks }: StateLayout): number =>
  2 *
  FLOAT *
  Math.max(0, ...specs.filter((spec) => ranks > 1 || momentBitsOf(spec, bits) === 8).map((spec) => elementsOf(spec)));
