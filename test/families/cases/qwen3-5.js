import { TINY_CONFIG } from '../../support/families.js';

export const config = {
  ...TINY_CONFIG,
  architectures: ['Qwen3_5ForCausalLM'],
  model_type: 'qwen3_5_text',
  full_attention_interval: 2,
  head_dim: 24,
  attention_bias: true,
  rope_parameters: {
    rope_type: 'default',
    rope_theta: 1000,
    partial_rotary_factor: 0.5,
    mrope_interleaved: true,
    mrope_section: [2, 2, 2],
  },
  linear_num_key_heads: 2,
  linear_num_value_heads: 4,
  linear_key_head_dim: 12,
  linear_value_head_dim: 20,
};

const vision = {
  depth: 1,
  hidden_size: 8,
  intermediate_size: 8,
  num_heads: 1,
  patch_size: 2,
  num_position_embeddings: 4,
};

export default {
  qwen3_5: { config },
  'qwen3_5 with four layers': { config: { ...config, num_hidden_layers: 4, full_attention_interval: 4 }, deep: true },
  'qwen3_5 with vision': {
    config: {
      architectures: ['Qwen3_5ForConditionalGeneration'],
      model_type: 'qwen3_5',
      tie_word_embeddings: true,
      text_config: { ...config, attention_bias: false, linear_num_value_heads: 2, linear_conv_kernel_dim: 3 },
      vision_config: { ...vision, out_hidden_size: config.hidden_size },
    },
    lora: { target_modules: ['q_proj', 'in_proj_qkv', 'in_proj_a', 'out_proj'] },
  },
};
