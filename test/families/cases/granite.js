import { TINY_CONFIG } from '../../support/families.js';

export default {
  granite: {
    config: {
      ...TINY_CONFIG,
      architectures: ['GraniteForCausalLM'],
      model_type: 'granite',
      tie_word_embeddings: true,
      embedding_multiplier: 3,
      attention_multiplier: 0.1,
      residual_multiplier: 0.4,
      logits_scaling: 2.5,
    },
  },
};
