// OLMo 2: norms after each block instead of before it, and one on all the queries and on all the keys.
// OLMo 3 slides in three layers of four.
import { withoutWindows } from './family.js';
import type { Family } from './family.js';
import { attentionBlock, HEAD_NORMS, llamaLikeBlueprint, mlpBlock, readBiases, readLlamaLike } from './llama-like.js';
import { withSliding } from './windows.js';
import { LLAMA_LIKE_GGUF, POST_NORMS_GGUF } from './gguf.js';

const DEFAULTS = {
  vocab_size: 50_304,
  hidden_size: 4096,
  intermediate_size: 11_008,
  num_hidden_layers: 32,
  num_attention_heads: 32,
  max_position_embeddings: 2048,
  rms_norm_eps: 1e-5,
  pad_token_id: 1,
};
const OLMO_3_BASE = 500_000;

const ATTENTION = { before: null, after: 'post_attention_layernorm', headNorms: HEAD_NORMS, wholeNorms: true };
const MLP = { before: null, after: 'post_feedforward_layernorm' };

export const olmo2: Family = {
  name: 'olmo2',
  example: 'allenai/OLMo-2-0425-1B-Instruct',
  classes: { languageModel: 'Olmo2ForCausalLM', sequenceClassifier: 'Olmo2ForSequenceClassification' },
  gguf: {
    ...LLAMA_LIKE_GGUF,
    architecture: 'olmo2',
    has: ['windows'],
    modules: POST_NORMS_GGUF,
    unsupported: ({ rope, slidingRope, windows }) =>
      windows && slidingRope!.base !== rope!.base ? 'two values of rope_theta' : undefined,
  },
  read: (fields) =>
    withoutWindows(fields, readLlamaLike(fields.withDefaults(DEFAULTS), { biases: readBiases(fields) })),
  blueprint: (config) =>
    llamaLikeBlueprint(config, (at) => [attentionBlock(config, at, ATTENTION), mlpBlock(config, at, MLP)]),
};

export const olmo3: Family = {
  ...olmo2,
  name: 'olmo3',
  example: 'allenai/Olmo-3-7B-Instruct',
  classes: { languageModel: 'Olmo3ForCausalLM', sequenceClassifier: 'Olmo3ForSequenceClassification' },
  read(given) {
    const fields = given.withDefaults({ ...DEFAULTS, rope_theta: OLMO_3_BASE, sliding_window: 4096 });
    // As in transformers, a `rope_theta` outside `rope_parameters` does not reach the sliding layers.
    const common = readLlamaLike(fields, { biases: readBiases(fields), slidingBase: OLMO_3_BASE });
    return withSliding(fields, common, (at) => (at + 1) % 4 !== 0);
  },
};
