// Gemma 3: norms on both sides of each block and on each query and key head, gains of 1 + w, a GELU gate, and sliding
// layers with a rotary base of their own.
import type { Family } from './family.js';
import { attentionBlock, HEAD_NORMS, llamaLikeBlueprint, mlpBlock, readBiases, readLlamaLike } from './llama-like.js';
import { withSliding } from './windows.js';
import { LLAMA_LIKE_GGUF, plusOne, POST_NORMS_GGUF } from './gguf.js';

// The `text_config` of a multimodal checkpoint leaves out whatever equals these.
const DEFAULTS = {
  vocab_size: 262_208,
  hidden_size: 2304,
  intermediate_size: 9216,
  num_hidden_layers: 26,
  num_attention_heads: 8,
  num_key_value_heads: 4,
  head_dim: 256,
  max_position_embeddings: 131_072,
  rope_theta: 1e6,
  sliding_window: 4096,
  pad_token_id: 0,
  tie_word_embeddings: true,
};

const ATTENTION = { after: 'post_attention_layernorm', headNorms: HEAD_NORMS };
const MLP = { before: 'pre_feedforward_layernorm', after: 'post_feedforward_layernorm', activation: 'geglu' } as const;

export const gemma3: Family = {
  name: 'gemma3_text',
  example: 'google/gemma-3-1b-it',
  classes: { languageModel: 'Gemma3ForCausalLM', sequenceClassifier: 'Gemma3TextForSequenceClassification' },
  multimodal: { name: 'gemma3', class: 'Gemma3ForConditionalGeneration' },
  gguf: {
    ...LLAMA_LIKE_GGUF,
    architecture: 'gemma3',
    has: ['head_dim', 'windows', 'tying'],
    modules: POST_NORMS_GGUF,
    change(module, { attentionScale, layers, width, heads, headSize }) {
      if (!module.endsWith('q_norm')) return module.endsWith('norm') ? plusOne : undefined;
      // llama.cpp guesses the scores' scale, and takes 62 layers for the 27B model. The queries' gains make up for it.
      const ratio = attentionScale! * Math.sqrt(layers === 62 ? Math.floor(width / heads) : headSize);
      return (values) => values.map((value) => ratio * (value + 1));
    },
    unsupported: ({ rope }) => (rope!.scaling?.type === 'yarn' ? 'YaRN' : undefined),
  },
  read(given) {
    // `hidden_act` means nothing here.
    const fields = given.withDefaults(DEFAULTS).with({ hidden_act: null });
    fields.require('hidden_activation', 'gelu_pytorch_tanh', 'gelu_new');
    fields.require('use_bidirectional_attention', false);
    for (const key of ['attn_logit_softcapping', 'final_logit_softcapping']) fields.require(key, null);
    const slidingBase = fields.positive('rope_local_base_freq', 10_000);
    const common = readLlamaLike(fields, { biases: readBiases(fields), slidingBase });
    const period = fields.whole('sliding_window_pattern', 6);
    return {
      ...withSliding(fields, common, (at) => (at + 1) % period !== 0),
      gainOffset: 1,
      embeddingScale: Math.sqrt(common.width),
      attentionScale: 1 / Math.sqrt(fields.positive('query_pre_attn_scalar', 256)),
    };
  },
  blueprint: (config) =>
    llamaLikeBlueprint(config, (at) => [attentionBlock(config, at, ATTENTION), mlpBlock(config, at, MLP)]),
};
