import type { Rope } from '../nn/rotary.js';

/** What a family reads from a config.json. It is plain data: MPI ranks are sent it, and it keys stored evaluations. */
export interface TransformerConfig {
  /** Its `model_type`. */
  family: string;
  layers: number;
  width: number;
  heads: number;
  kvHeads: number;
  headSize: number;
  mlpWidth: number;
  /** Rows of the embedding and the head, padding included. */
  vocabulary: number;
  /** With LongRoPE it also decides the factors: see `extendContext`. */
  contextLength: number;
  /** Absent where positions are learned. */
  rope?: Rope;
  /** Of the layers that have a window, in a family that gives them their own. */
  slidingRope?: Rope;
  /** For each layer, the positions that a token sees, where those are not all. Absent if no layer has a window. */
  windows?: (number | undefined)[];
  /** Multiplies the attention scores, where that is not by 1 / sqrt(headSize). */
  attentionScale?: number;
  embeddingScale?: number;
  normEpsilon: number;
  /** Added to the stored gain of every RMS norm: 1 where gains are kept as 1 + w. */
  gainOffset?: number;
  tiedHead: boolean;
  biases: { qkv: boolean; attentionOut: boolean; mlp: boolean };
  /** As in transformers, looking this id up gives the embedding no gradient. */
  padId?: number;
}
