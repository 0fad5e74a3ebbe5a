// Dense Qwen3: Llama with a norm on each query and key head.
import { classesOf } from './family.js';
import type { Family } from './family.js';
import { attentionBlock, HEAD_NORMS, llamaLikeBlueprint, mlpBlock, readBiases, readLlamaLike } from './llama-like.js';
import { QWEN_DEFAULTS, withWindows } from './qwen-like.js';
import { HEAD_NORMS_GGUF, LLAMA_LIKE_GGUF } from './gguf.js';

const DEFAULTS = { ...QWEN_DEFAULTS, head_dim: 128 };

export const qwen3: Family = {
  name: 'qwen3',
  example: 'Qwen/Qwen3-1.7B',
  classes: classesOf('Qwen3'),
  gguf: {
    ...LLAMA_LIKE_GGUF,
    architecture: 'qwen3',
    modules: { ...LLAMA_LIKE_GGUF.modules, ...HEAD_NORMS_GGUF },
    has: ['head_dim', 'tying'],
  },
  read: (fields) => withWindows(fields, readLlamaLike(fields.withDefaults(DEFAULTS), { biases: readBiases(fields) })),
  blueprint: (config) =>
    llamaLikeBlueprint(config, (at) => [attentionBlock(config, at, { headNorms: HEAD_NORMS }), mlpBlock(config, at)]),
};
