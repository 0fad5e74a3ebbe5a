// Phi-3, Phi-3.5, Phi-4 and Phi-4-mini: Llama with each block's input projections in one module, and partial rotary.
import { qkvWidth } from '../device/memory.js';
import { classesOf } from './family.js';
import type { Family } from './family.js';
import { attentionBlock, llamaLikeBlueprint, mlpBlock, readLlamaLike } from './llama-like.js';
import { withOneWindow } from './windows.js';
import { LLAMA_LIKE_GGUF } from './gguf.js';

const DEFAULTS = {
  vocab_size: 32_064,
  hidden_size: 3072,
  intermediate_size: 8192,
  num_hidden_layers: 32,
  num_attention_heads: 32,
  max_position_embeddings: 4096,
  original_max_position_embeddings: 4096,
  rms_norm_eps: 1e-5,
  pad_token_id: 32_000,
};

// The first checkpoints had other names for LongRoPE.
const ROTATION = { partialRotary: true, ropeAliases: { su: 'longrope', yarn: 'longrope' } };

export const phi3: Family = {
  name: 'phi3',
  example: 'microsoft/Phi-4-mini-instruct',
  classes: classesOf('Phi3'),
  gguf: {
    ...LLAMA_LIKE_GGUF,
    architecture: 'phi3',
    has: ['divisors', 'tying'],
    modules: {
      ...LLAMA_LIKE_GGUF.modules,
      'model.layers.#.self_attn.qkv_proj': 'blk.#.attn_qkv',
      'model.layers.#.mlp.gate_up_proj': 'blk.#.ffn_up',
    },
    unsupported: ({ rope }) => (rope!.scaling && !rope!.scaling.type ? 'this rotary scaling' : undefined),
  },
  read(fields) {
    for (const key of ['attention_bias', 'mlp_bias', 'lm_head_bias']) fields.require(key, false);
    return withOneWindow(fields, readLlamaLike(fields.withDefaults(DEFAULTS), ROTATION));
  },
  blueprint: (config) =>
    llamaLikeBlueprint(config, (at) => [
      attentionBlock(config, at, { inputs: { qkv_proj: qkvWidth(config) } }),
      mlpBlock(config, at, { inputs: { gate_up_proj: 2 * config.mlpWidth } }),
    ]),
};
