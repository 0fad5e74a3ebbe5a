/** How work is cut up to fit in memory. */
export interface Limits {
  /** The forest tokens that a micro-batch aims for. */
  microBatch: number;
  /** It may grow to this many rather than compute a long shared prefix twice. */
  largestMicroBatch: number;
  /** Keep only each layer's input, and run the layer again in the backward pass. */
  recompute: boolean;
  /** Tokens that the KV cache may hold. */
  cacheTokens: number;
  /** Replies generated at once. */
  replies: number;
  /** The logits in a chunk of the language head. Limits that version 0.2.0 stored have none. */
  headElements?: number;
}

export const DEFAULT_HEAD_ELEMENTS = 20e6;

export const headChunkRows = (vocabulary: number, elements = DEFAULT_HEAD_ELEMENTS): number =>
  Math.ceil(elements / vocabulary);
