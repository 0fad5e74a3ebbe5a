// Mistral and Ministral: Llama with sliding windows. Ministral 3 also scales its queries by their position.
import type { AttentionSpec } from '../nn/attention-shapes.js';
import type { TransformerConfig } from './config.js';
import { classesOf } from './family.js';
import type { Family } from './family.js';
import { attentionBlock, llamaLikeBlueprint, mlpBlock, readLlamaLike } from './llama-like.js';
import { ropeFields } from './rope.js';
import { withOneWindow, withSliding } from './windows.js';
import { LLAMA_GGUF } from './gguf.js';

const DEFAULTS = {
  vocab_size: 32_000,
  hidden_size: 4096,
  intermediate_size: 14_336,
  num_hidden_layers: 32,
  num_attention_heads: 32,
  num_key_value_heads: 8,
  max_position_embeddings: 131_072,
  sliding_window: 4096,
};

/** transformers takes a Mistral that has `layer_types` for a Ministral, so the two read alike. */
export const mistral: Family = {
  name: 'mistral',
  example: 'mistralai/Mistral-7B-Instruct-v0.3',
  classes: classesOf('Mistral'),
  multimodal: { name: 'mistral3', class: 'Mistral3ForConditionalGeneration' },
  gguf: LLAMA_GGUF,
  read(given) {
    const fields = given.withDefaults(DEFAULTS);
    return withSliding(fields, readLlamaLike(fields), () => fields.has('sliding_window'));
  },
  blueprint: (config) => llamaLikeBlueprint(config),
};

export const ministral: Family = {
  ...mistral,
  name: 'ministral',
  example: 'mistralai/Ministral-8B-Instruct-2410',
  classes: classesOf('Ministral'),
};

export interface Ministral3Config extends TransformerConfig, Pick<AttentionSpec, 'queryGrowth'> {}

const MINISTRAL_3_DEFAULTS = {
  ...DEFAULTS,
  vocab_size: 131_072,
  num_hidden_layers: 34,
  head_dim: 128,
  max_position_embeddings: 262_144,
  rms_norm_eps: 1e-5,
  pad_token_id: 11,
  sliding_window: null,
};

const MINISTRAL_3_ROPE = {
  rope_type: 'yarn',
  rope_theta: 1e6,
  factor: 16,
  original_max_position_embeddings: 16_384,
  attention_factor: 1,
  llama_4_scaling_beta: 0.1,
};

export const ministral3: Family<Ministral3Config> = {
  ...mistral,
  name: 'ministral3',
  example: 'mistralai/Ministral-3-3B-Instruct-2512-BF16',
  classes: classesOf('Ministral3'),
  gguf: {
    ...LLAMA_GGUF,
    architecture: 'mistral3',
    metadata: ({ queryGrowth, rope }: Ministral3Config) => ({
      ...(queryGrowth && {
        'attention.temperature_scale': ['float32', queryGrowth.rate],
        'rope.scaling.original_context_length': ['uint32', queryGrowth.interval],
        'rope.scaling_beta': ['float32', queryGrowth.rate],
      }),
      // These two and `scaling_beta` are how Ollama reads it.
      ...(rope!.scaling?.type === 'yarn' &&
        rope!.scaling.attentionFactor === 1 && {
          'rope.scaling.mscale': ['float32', 1],
          'rope.scaling.mscale_all_dim': ['float32', 1],
        }),
    }),
  },
  read(given) {
    const { rope_parameters: parameters } = given.json;
    const fields = given.withDefaults(MINISTRAL_3_DEFAULTS).with({ rope_parameters: parameters ?? MINISTRAL_3_ROPE });
    const [common, rope] = [withOneWindow(fields, readLlamaLike(fields)), ropeFields(fields)];
    if (!rope.json.llama_4_scaling_beta) return common;
    const interval = rope.whole('original_max_position_embeddings', fields.whole('max_position_embeddings'));
    return { ...common, queryGrowth: { rate: rope.positive('llama_4_scaling_beta'), interval } };
  },
  blueprint: (config) =>
    llamaLikeBlueprint(config, (at) => [
      attentionBlock(config, at, { spec: { queryGrowth: config.queryGrowth } }),
      mlpBlock(config, at),
    ]),
};
