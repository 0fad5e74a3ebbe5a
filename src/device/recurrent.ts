// The operations of blocks that carry a state from token to token. A state is copied where the forest forks, and its
// gradients are summed there.
import type { ForestLayout, Parameter, Tensor } from './data.js';

/**
 * The fields of a span, which is one branch's new tokens: rows `first` to `first + count - 1`, the first at `position`.
 * `ForestLayout.spans` lists them depth first, so they cover the rows in order. `parent` is the span that it continues, or -1.
 *
 * With a cache, it starts from the state in row `from`, or from zeros if that is -1, and leaves its own in row `to`. Where it
 * has a parent, `from` is the parent's `to`. A span whose `from` is its `to` has no children, and no other span reads that row.
 * In a decoder's step a span has no parent, and one whose count is 0 must change no state.
 */
export const SPAN = { first: 0, count: 1, position: 2, parent: 3, from: 4, to: 5 } as const;
export const SPAN_FIELDS = 6;

/** `count` columns of a tensor, from `first` on. */
export interface Columns {
  of: Tensor;
  first: number;
  count: number;
}

export const columnsOf = (of: Tensor, first = 0, count = of.columns - first): Columns => ({ of, first, count });

/** What a gate passes through. Kernels count along this list. */
export const GATINGS = ['identity', 'silu', 'sigmoid'] as const;
export type Gating = (typeof GATINGS)[number];

/** A causal convolution of each channel by itself. */
export interface Filter<Held = Parameter> {
  /** [taps][channels], plain. The last tap weighs the token itself. */
  weight: Held;
  bias?: Held;
  /** Applied to the result. */
  silu: boolean;
}

/** No operation consumes an argument. One that is given the columns of a gradient overwrites them. */
export interface Recurrent {
  /** [count][size] in float32, uninitialised. Like a KV cache, it outlasts its pass. It begins with `from`, which it consumes. */
  createStates(count: number, size: number, from?: Tensor): Tensor;
  /** A row of `states` is the last inputs, [taps - 1][channels]. Without them, every token of the forest must be new. */
  convolve(x: Columns, filter: Filter, layout: ForestLayout, states?: Tensor): Tensor;
  /** Adds to the gradients of the filter, if it is trainable. */
  convolveBackward(x: Columns, filter: Filter, layout: ForestLayout, dy: Tensor, dx: Columns): void;
  /** value * gating(gate). */
  multiply(value: Columns, gate: Columns, gating: Gating): Tensor;
  multiplyBackward(value: Columns, gate: Columns, gating: Gating, dy: Tensor, dValue: Columns, dGate: Columns): void;
}
