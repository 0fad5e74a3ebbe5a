import { TINY_CONFIG } from '../../support/families.js';

export default {
  mistral: {
    config: {
      ...TINY_CONFIG,
      architectures: ['MistralForCausalLM'],
      model_type: 'mistral',
      head_dim: 16,
      sliding_window: 7,
      rope_scaling: { type: 'linear', factor: 3 },
    },
  },
  ministral: {
    config: {
      ...TINY_CONFIG,
      architectures: ['MinistralForCausalLM'],
      model_type: 'ministral',
      head_dim: 12,
      sliding_window: 7,
      layer_types: ['full_attention', 'sliding_attention'],
    },
  },
  ministral3: {
    config: {
      ...TINY_CONFIG,
      architectures: ['Ministral3ForCausalLM'],
      model_type: 'ministral3',
      head_dim: 16,
      rope_parameters: {
        rope_type: 'yarn',
        factor: 8,
        original_max_position_embeddings: 16,
        beta_fast: 2,
        beta_slow: 0.25,
        truncate: false,
        mscale: 1,
        mscale_all_dim: 0.5,
        llama_4_scaling_beta: 0.3,
      },
    },
  },
};
