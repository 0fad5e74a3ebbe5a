// How a family says the way that llama.cpp holds it.
import type { TransformerConfig } from './config.js';

type Scalar = number | boolean | string;

/** A value with its type. */
export type Field = [type: 'uint32' | 'int32' | 'float32' | 'bool' | 'string', value: Scalar | readonly Scalar[]];
export type Metadata = Record<string, Field | undefined>;

/** From a tensor's values in transformers to those in llama.cpp. */
export type Change = (values: Float32Array, shape: readonly number[]) => Float32Array;

/**
 * `biases` are those beyond the queries', keys' and values'. `head_dim` is heads that do not add up to the width.
 * `divisors` slow each rotary frequency. `windows` are in all layers but every nth.
 */
type Ability = 'biases' | 'head_dim' | 'divisors' | 'windows' | 'tying';

/** For gains that transformers stores less 1. */
export const plusOne: Change = (values) => values.map((value) => value + 1);

/** Takes `values` as pieces of `size`, in runs of `count`. Piece i of each run becomes its piece `from(i)`. */
export function reordered(
  values: Float32Array,
  size: number,
  count: number,
  from: (at: number) => number,
): Float32Array {
  const result = new Float32Array(values.length);
  for (let piece = 0; piece * size < values.length; piece++) {
    const source = piece - (piece % count) + from(piece % count);
    result.set(values.subarray(source * size, (source + 1) * size), piece * size);
  }
  return result;
}

export interface GgufFacts {
  architecture: string;
  /** The key of the norms' epsilon, after the architecture. */
  epsilonKey: string;
  /**
   * By Hugging Face's module, or by the whole name of a tensor that is no weight or bias. `#` stands for a number, of
   * which the first is the layer's. Tensors that get one name, as experts' do, are stacked. One that gets
   * several is divided equally by its rows.
   */
  modules: Record<string, string | readonly string[]>;
  /** The Hugging Face modules in whose heads llama.cpp rotates neighbouring rows, not rows half a head apart. */
  interleaved?: readonly string[];
  /** What llama.cpp's code for the architecture has. A model that needs more is refused. */
  has: readonly Ability[];
  /** `module` is a key of `modules`. */
  change?(module: string, config: TransformerConfig): Change | undefined;
  /** Adds to the usual keys, or replaces them. They are given without the architecture. */
  metadata?(config: TransformerConfig): Metadata;
  /** Any other feature of this model that llama.cpp would compute differently. */
  unsupported?(config: TransformerConfig): string | undefined;
}

export const HEAD_NORMS_GGUF = {
  'model.layers.#.self_attn.q_norm': 'blk.#.attn_q_norm',
  'model.layers.#.self_attn.k_norm': 'blk.#.attn_k_norm',
};

export const LLAMA_LIKE_GGUF = {
  epsilonKey: 'attention.layer_norm_rms_epsilon',
  modules: {
    'model.embed_tokens': 'token_embd',
    'model.layers.#.input_layernorm': 'blk.#.attn_norm',
    'model.layers.#.self_attn.q_proj': 'blk.#.attn_q',
    'model.layers.#.self_attn.k_proj': 'blk.#.attn_k',
    'model.layers.#.self_attn.v_proj': 'blk.#.attn_v',
    'model.layers.#.self_attn.o_proj': 'blk.#.attn_output',
    'model.layers.#.post_attention_layernorm': 'blk.#.ffn_norm',
    'model.layers.#.mlp.gate_proj': 'blk.#.ffn_gate',
    'model.layers.#.mlp.up_proj': 'blk.#.ffn_up',
    'model.layers.#.mlp.down_proj': 'blk.#.ffn_down',
    'model.norm': 'output_norm',
    lm_head: 'output',
  },
};

/** The architecture `llama`, which others of its layout copy. */
export const LLAMA_GGUF: GgufFacts = {
  ...LLAMA_LIKE_GGUF,
  architecture: 'llama',
  has: ['biases', 'head_dim', 'divisors', 'tying'],
  interleaved: ['model.layers.#.self_attn.q_proj', 'model.layers.#.self_attn.k_proj'],
};

/** Of a family that has a norm after each block. */
export const POST_NORMS_GGUF = {
  ...LLAMA_LIKE_GGUF.modules,
  ...HEAD_NORMS_GGUF,
  'model.layers.#.post_attention_layernorm': 'blk.#.post_attention_norm',
  'model.layers.#.pre_feedforward_layernorm': 'blk.#.ffn_norm',
  'model.layers.#.post_feedforward_layernorm': 'blk.#.post_ffw_norm',
};
