// Text models inside multimodal ones. PEFT's `all-linear` adapts their vision models too.
import gemma from './gemma3.js';
import mistral from './mistral.js';

const ENCODER = {
  hidden_size: 8,
  intermediate_size: 8,
  patch_size: 4,
  num_hidden_layers: 1,
  num_attention_heads: 1,
  image_size: 8,
};

const around = ({ config }, prefix, outer) => ({
  config: {
    architectures: [`${prefix}ForConditionalGeneration`],
    text_config: { ...config, architectures: undefined },
    ...outer,
  },
});

export default {
  'gemma3, multimodal': {
    ...around(gemma.gemma3, 'Gemma3', { model_type: 'gemma3', vision_config: ENCODER, mm_tokens_per_image: 4 }),
    lora: { target_modules: ['embed_tokens', 'q_proj', 'down_proj', 'lm_head'] },
  },
  'ministral3, multimodal': around(mistral.ministral3, 'Mistral3', {
    model_type: 'mistral3',
    vision_config: { ...ENCODER, model_type: 'pixtral' },
    image_token_index: 300,
  }),
};
