import { TINY_CONFIG } from '../../support/families.js';

export default {
  qwen3: {
    config: {
      ...TINY_CONFIG,
      architectures: ['Qwen3ForCausalLM'],
      model_type: 'qwen3',
      head_dim: 20,
      use_sliding_window: true,
      sliding_window: 7,
      max_window_layers: 1,
    },
  },
};
