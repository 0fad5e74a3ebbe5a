// Granite: Llama with a multiplier for the embedding, the attention scores and each block's result, and a divisor for
// the logits.
import type { TransformerConfig } from './config.js';
import { withoutWindows } from './family.js';
import type { Family } from './family.js';
import { attentionBlock, llamaLikeBlueprint, mlpBlock, readBiases, readLlamaLike, rmsNorm } from './llama-like.js';
import { LLAMA_GGUF } from './gguf.js';

export interface GraniteConfig extends TransformerConfig {
  residualScale: number;
  logitsDivisor: number;
}

const DEFAULTS = {
  vocab_size: 32_000,
  hidden_size: 4096,
  intermediate_size: 11_008,
  num_hidden_layers: 32,
  num_attention_heads: 32,
  max_position_embeddings: 2048,
};

export const granite: Family<GraniteConfig> = {
  name: 'granite',
  example: 'ibm-granite/granite-3.3-2b-instruct',
  classes: { languageModel: 'GraniteForCausalLM' },
  gguf: {
    ...LLAMA_GGUF,
    architecture: 'granite',
    metadata: (config: GraniteConfig) => ({
      embedding_scale: ['float32', config.embeddingScale!],
      'attention.scale': ['float32', config.attentionScale!],
      residual_scale: ['float32', config.residualScale],
      logit_scale: ['float32', config.logitsDivisor],
    }),
  },
  read(fields) {
    const biases = readBiases(fields, fields.flag('mlp_bias', false));
    return {
      ...withoutWindows(fields, readLlamaLike(fields.withDefaults(DEFAULTS), { biases })),
      embeddingScale: fields.positive('embedding_multiplier', 1),
      attentionScale: fields.positive('attention_multiplier', 1),
      residualScale: fields.positive('residual_multiplier', 1),
      logitsDivisor: fields.positive('logits_scaling', 1),
    };
  },
  blueprint(config) {
    const ending = { after: config.residualScale };
    // The head has no bias, so dividing its input divides the logits.
    const finalNorm = rmsNorm(config, 'model.norm', config.width, 1 / config.logitsDivisor);
    return llamaLikeBlueprint(
      config,
      (at) => [attentionBlock(config, at, ending), mlpBlock(config, at, ending)],
      finalNorm,
    );
  },
};
