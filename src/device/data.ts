// What every operation of a device works on: tensors, parameters, and the layout of a forest.

export type Format = 'float32' | 'bfloat16';

/** A matrix on a device. */
export interface Tensor {
  readonly rows: number;
  readonly columns: number;
  readonly format: Format;
}

/** Weights, with their gradient and optimizer moments once they are trained. A projection is [outputs][inputs]. */
export interface Parameter {
  readonly rows: number;
  readonly columns: number;
}

/** Keys and values are stored in pages of this many tokens. */
export const PAGE_TOKENS = 16;
export const SEGMENT_FIELDS = 5;

/** Where a batch of new tokens sits in a forest. A token attends to its ancestors and itself. */
export interface ForestLayout {
  positions: Int32Array;
  /** For each new token, page * PAGE_TOKENS + offset. */
  slots: Int32Array;
  /**
   * Depth first, five numbers each: `start`, length, position of its first token, and the begin and end of the range
   * of new tokens that lie in or below it. Token i of the segment is at offset (start + i) % PAGE_TOKENS of page
   * pageTable[floor((start + i) / PAGE_TOKENS)].
   */
  segments: Int32Array;
  /** For recurrent blocks: see `SPAN`. */
  spans: Int32Array;
  pageTable: Int32Array;
  pageCount: number;
  /** For each new token that follows a trace, what the blocks are to choose. */
  choices?: (Uint8Array | undefined)[];
}

/** New tokens, depth first, and where they sit. */
export interface ForestBatch {
  ids: Int32Array;
  layout: ForestLayout;
}
