// What things cost on a device, in bytes, and the sizes of work that suit it. The memory plan asks nothing else.

/**
 * What a parameter is for. `linear` reads a `projection`, and never a `plain` one. A `frozen` one serves `linear` and
 * `embed` but is never trained or read back, so a device may hold it only in the form that its products take.
 * One in `nf4` is frozen too, serves only `linear`, and is rounded to 4 bits.
 */
export type Storage = 'plain' | 'projection' | 'frozen' | 'nf4';

export interface HeadCounts {
  heads: number;
  kvHeads: number;
  headSize: number;
}

/** The elements in a row of qkv. */
export const qkvWidth = ({ heads, kvHeads, headSize }: HeadCounts): number => (heads + 2 * kvHeads) * headSize;

/** The elements of a token's keys and values, where each head is padded to a multiple of 16. */
export const paddedKvWidth = ({ kvHeads, headSize }: HeadCounts): number => 2 * kvHeads * Math.ceil(headSize / 16) * 16;

/** The largest pieces of a plan's work, in elements. */
export interface Peaks {
  /** Of one chunk of the language head. */
  chunkLogits: number;
  /** Of one step of generation. */
  sampledLogits: number;
  /** Of one layer's attention, if it were computed all at once. */
  attentionScores: number;
  /** Of the language head's weight, where that is trained. */
  headGradient: number;
  /** Of one layer's queries, keys and values in a micro-batch that is trained on. */
  trainedHeads: number;
  /** Of the layers' largest projection, and of their widest input. */
  projection: { weights: number; inputs: number; quantized: boolean };
  /** The tokens of the longest sequence, and the most completions at once. */
  longest: number;
  replies: number;
}

export interface Memory {
  /** Present on a GPU, whose memory is not the host's. `bytes` is absent where the driver does not tell. */
  readonly gpu?: { bytes?: number };
  /** A device that cannot hold `nf4` has no figure for it. */
  readonly bytesPerWeight: Record<Exclude<Storage, 'nf4'>, number> & { nf4?: number };
  readonly bytesPerActivation: number;
  /** Gradients and scratch while a layer runs, as a multiple of the activations that it keeps. */
  readonly workingFactor: number;
  /** The most elements in one tensor, where there is a limit. */
  readonly largestTensor?: number;
  /** Larger micro-batches are no faster. */
  readonly efficientMicroBatch: number;

  /** Of one token in one layer's KV cache. */
  cacheBytes(shape: HeadCounts): number;
  /** What an `Attended` holds for one token, besides its output. */
  savedAttentionBytes(shape: HeadCounts): number;
  /** The most completions to generate at once, with a model of this many parameters. */
  mostReplies(parameters: number): number;
  /** The logits in a chunk of the language head, when the weights leave `spare` bytes of the budget. */
  headElements(spare: number): number;
  /** All that it holds besides weights, activations and the KV cache: its libraries, scratch and the head's logits. */
  overheadBytes(peaks: Peaks): number;
}
