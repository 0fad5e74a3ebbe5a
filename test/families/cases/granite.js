import { TINY_CONFIG } from '../../support/families.js';

const config = {
  ...TINY_CONFIG,
  architectures: ['GraniteForCausalLM'],
  model_type: 'granite',
  tie_word_embeddings: true,
  embedding_multiplier: 3,
  attention_multiplier: 0.1,
  residual_multiplier: 0.4,
  logits_scaling: 2.5,
};

export default {
  granite: { config },
  granite4: {
    config: {
      ...config,
      architectures: ['GraniteMoeHybridForCausalLM'],
      model_type: 'granitemoehybrid',
      layer_types: ['attention', 'attention'],
      position_embedding_type: 'rope',
      num_local_experts: 0,
      num_experts_per_tok: 0,
      shared_intermediate_size: 40,
      mamba_n_heads: 4,
    },
  },
};
