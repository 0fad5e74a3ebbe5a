// LoRA on the embedding and on a head that is tied to it. The pad id is one that the batch holds.
import { TINY_CONFIG } from '../../support/families.js';
import { sampleBatch } from '../../support/models.js';

export default {
  'llama, adapted at both ends': {
    config: {
      ...TINY_CONFIG,
      architectures: ['LlamaForCausalLM'],
      model_type: 'llama',
      num_hidden_layers: 1,
      tie_word_embeddings: true,
      pad_token_id: sampleBatch()[0].context[1],
    },
    lora: { target_modules: ['embed_tokens', 'v_proj', 'lm_head'] },
  },
};
