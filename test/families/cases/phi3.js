import { TINY_CONFIG } from '../../support/families.js';

export default {
  phi3: {
    config: {
      ...TINY_CONFIG,
      architectures: ['Phi3ForCausalLM'],
      model_type: 'phi3',
      hidden_size: 64,
      pad_token_id: 7,
      sliding_window: 7,
      partial_rotary_factor: 0.75,
      original_max_position_embeddings: 64,
      max_position_embeddings: 256,
      rope_scaling: { type: 'longrope', short_factor: [1, 1.1, 1.2, 1.5, 2, 2.5], long_factor: [1.5, 2, 3, 5, 8, 13] },
    },
  },
};
