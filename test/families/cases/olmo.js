import { TINY_CONFIG } from '../../support/families.js';

export default {
  olmo2: {
    config: {
      ...TINY_CONFIG,
      architectures: ['Olmo2ForCausalLM'],
      model_type: 'olmo2',
      attention_bias: true,
    },
  },
  olmo3: {
    config: {
      ...TINY_CONFIG,
      architectures: ['Olmo3ForCausalLM'],
      model_type: 'olmo3',
      num_key_value_heads: 4,
      sliding_window: 7,
      layer_types: ['sliding_attention', 'full_attention'],
      rope_scaling: { rope_type: 'yarn', factor: 4, original_max_position_embeddings: 32, attention_factor: 1.2 },
    },
  },
};
