/** How work is cut up to fit in memory. */
export interface Limits {
  /** The forest tokens that a micro-batch aims for. */
  microBatch: number;
  /** It may grow to this many rather than compute a long shared prefix twice. */
  largestMicroBatch: number;
  /** Keep only each layer's input, and run the layer again in the backward pass. */
  recompute: boolean;
  /** Tokens that the KV cache may hold. A recurrent state counts as the tokens that take as many bytes. */
  cacheTokens: number;
  /** Completions generated at once. */
  replies: number;
  /** The logits in a chunk of the language head. Limits that version 0.2.0 stored have none. */
  headElements?: number;
  /** The new context tokens that a step of generation aims for. By default, `microBatch`. */
  prefill?: number;
  /** The KV cache grows to this many tokens for the sake of later calls. By default, `cacheTokens`. */
  keptTokens?: number;
  /** What activations and the KV caches of all models share. Without it, a cache lasts only until other work starts. */
  sharedBytes?: number;
}

export const mostPrefill = ({ prefill, microBatch }: Limits): number => prefill ?? microBatch;

export const DEFAULT_HEAD_ELEMENTS = 20e6;

export const headChunkRows = (vocabulary: number, elements = DEFAULT_HEAD_ELEMENTS): number =>
  Math.ceil(elements / vocabulary);
