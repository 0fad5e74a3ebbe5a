// Qwen2 and Qwen2.5: Llama with a bias on the queries, keys and values.
import { classesOf } from './family.js';
import type { Family } from './family.js';
import { LLAMA_LIKE_GGUF, llamaLikeBlueprint, readLlamaLike } from './llama-like.js';
import { QWEN_DEFAULTS, unsupportedInGguf, withWindows } from './qwen-like.js';

export const qwen2: Family = {
  name: 'qwen2',
  classes: classesOf('Qwen2'),
  gguf: {
    ...LLAMA_LIKE_GGUF,
    architecture: 'qwen2',
    unsupported: (config) =>
      config.heads * config.headSize !== config.width ? 'a head_dim of its own' : unsupportedInGguf(config),
  },
  read(fields) {
    const biases = { qkv: true, attentionOut: false, mlp: false };
    return withWindows(fields, readLlamaLike(fields.withDefaults(QWEN_DEFAULTS), { biases }));
  },
  blueprint: (config) => llamaLikeBlueprint(config),
};
