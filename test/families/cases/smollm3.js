import { TINY_CONFIG } from '../../support/families.js';

export default {
  smollm3: {
    config: {
      ...TINY_CONFIG,
      architectures: ['SmolLM3ForCausalLM'],
      model_type: 'smollm3',
      pad_token_id: 7,
      no_rope_layer_interval: 2,
      use_sliding_window: true,
      sliding_window: 7,
      rope_scaling: { type: 'yarn', factor: 4, original_max_position_embeddings: 48 },
    },
  },
};
