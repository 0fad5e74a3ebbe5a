// Granite: Llama with a multiplier for the embedding, the attention scores and each block's result, and a divisor for
// the logits. Granite 4's dense models are the same, under the names of its hybrid ones.
import type { Blueprint } from '../nn/blueprint.js';
import type { TransformerConfig } from './config.js';
import { withoutWindows } from './family.js';
import type { Family } from './family.js';
import { attentionBlock, llamaLikeBlueprint, mlpBlock, readBiases, readLlamaLike, rmsNorm } from './llama-like.js';
import type { MlpOptions } from './llama-like.js';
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

function graniteBlueprint(config: GraniteConfig, mlp?: MlpOptions): Blueprint {
  const ending = { after: config.residualScale };
  // The head has no bias, so dividing its input divides the logits.
  const finalNorm = rmsNorm(config, 'model.norm', config.width, 1 / config.logitsDivisor);
  return llamaLikeBlueprint(
    config,
    (at) => [attentionBlock(config, at, ending), mlpBlock(config, at, { ...mlp, ...ending })],
    finalNorm,
  );
}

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
  blueprint: (config) => graniteBlueprint(config),
};

export const granite4: Family<GraniteConfig> = {
  name: 'granitemoehybrid',
  example: 'ibm-granite/granite-4.0-micro',
  classes: { languageModel: 'GraniteMoeHybridForCausalLM' },
  gguf: {
    ...granite.gguf!,
    modules: {
      ...LLAMA_GGUF.modules,
      'model.layers.#.shared_mlp.input_linear': ['blk.#.ffn_gate', 'blk.#.ffn_up'],
      'model.layers.#.shared_mlp.output_linear': 'blk.#.ffn_down',
    },
  },
  read(fields) {
    const { layer_types: types = fields.json.layers_block_type } = fields.json;
    const advice = `are not supported. Of Granite 4, rlr runs the dense models, such as ${granite4.example}.`;
    if (!Array.isArray(types) || types.some((type) => type !== 'attention' && type !== 'full_attention'))
      fields.refuse('layer_types', `Mamba layers ${advice}`);
    if (fields.json.num_local_experts !== 0) fields.refuse('num_local_experts', `Granite's experts ${advice}`);
    if (fields.json.position_embedding_type !== 'rope')
      fields.refuse('position_embedding_type', `layers with no rotary positions ${advice}`);
    const mlpWidth = fields.whole('shared_intermediate_size', 1024);
    return granite.read(fields.with({ layer_types: [], mlp_bias: false, intermediate_size: mlpWidth }));
  },
  blueprint: (config) =>
    graniteBlueprint(config, {
      module: 'shared_mlp',
      inputs: { input_linear: 2 * config.mlpWidth },
      out: 'output_linear',
    }),
};
