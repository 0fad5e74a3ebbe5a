// Qwen2 and Qwen2.5: Llama with a bias on the queries, keys and values.
import { classesOf } from './family.js';
import type { Family } from './family.js';
import { llamaLikeBlueprint, readLlamaLike } from './llama-like.js';
import { QWEN_DEFAULTS, withWindows } from './qwen-like.js';
import { LLAMA_LIKE_GGUF } from './gguf.js';

export const qwen2: Family = {
  name: 'qwen2',
  example: 'Qwen/Qwen2.5-1.5B-Instruct',
  classes: classesOf('Qwen2'),
  gguf: { ...LLAMA_LIKE_GGUF, architecture: 'qwen2', has: ['tying'] },
  read(fields) {
    const biases = { qkv: true, attentionOut: false, mlp: false };
    return withWindows(fields, readLlamaLike(fields.withDefaults(QWEN_DEFAULTS), { biases }));
  },
  blueprint: (config) => llamaLikeBlueprint(config),
};
