// Dense Qwen3: Llama with a norm on each query and key head.
import { classesOf } from './family.js';
import type { Family } from './family.js';
import { LLAMA_LIKE_GGUF, llamaLikeBlueprint, readLlamaLike } from './llama-like.js';
import { QWEN_DEFAULTS, unsupportedInGguf, withWindows } from './qwen-like.js';

const USUAL_HEAD_SIZE = 128;

export const qwen3: Family = {
  name: 'qwen3',
  classes: classesOf('Qwen3'),
  gguf: {
    ...LLAMA_LIKE_GGUF,
    architecture: 'qwen3',
    modules: {
      ...LLAMA_LIKE_GGUF.modules,
      'model.layers.#.self_attn.q_norm': 'blk.#.attn_q_norm',
      'model.layers.#.self_attn.k_norm': 'blk.#.attn_k_norm',
    },
    unsupported: (config) => (config.biases.attentionOut ? 'attention_bias' : unsupportedInGguf(config)),
  },
  read(fields) {
    const biased = fields.flag('attention_bias', false);
    const biases = { qkv: biased, attentionOut: biased, mlp: false };
    return withWindows(fields, readLlamaLike(fields, biases, { ...QWEN_DEFAULTS, headSize: USUAL_HEAD_SIZE }));
  },
  blueprint: (config) =>
    llamaLikeBlueprint(config, (attention) => ({
      queries: `${attention}.q_norm`,
      keys: `${attention}.k_norm`,
      epsilon: config.normEpsilon,
    })),
};
