import { TINY_CONFIG } from '../../support/families.js';

export default {
  gemma3: {
    config: {
      ...TINY_CONFIG,
      architectures: ['Gemma3ForCausalLM'],
      model_type: 'gemma3_text',
      head_dim: 20,
      query_pre_attn_scalar: 40,
      sliding_window: 7,
      sliding_window_pattern: 2,
      rope_local_base_freq: 50,
      rope_scaling: { rope_type: 'linear', factor: 4 },
    },
  },
};
