import { TINY_CONFIG } from '../../support/families.js';

const LFM2 = { ...TINY_CONFIG, architectures: ['Lfm2ForCausalLM'], model_type: 'lfm2', num_hidden_layers: 3 };

export default {
  // As the first checkpoints are spelt.
  lfm2: {
    config: { ...LFM2, full_attn_idxs: [1], block_ff_dim: 100, block_multiple_of: 32, block_ffn_dim_multiplier: 1.2 },
  },
  'lfm2-biased': {
    config: {
      ...LFM2,
      layer_types: ['conv', 'conv', 'full_attention'],
      conv_bias: true,
      conv_L_cache: 5,
      block_auto_adjust_ff_dim: false,
      norm_eps: 0.01,
      tie_embedding: false,
    },
  },
};
