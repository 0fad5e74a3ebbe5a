// SmolLM3: Llama with layers that do not rotate, which are also the ones that may slide.
import { range } from '../util/collections.js';
import type { TransformerConfig } from './config.js';
import { classesOf } from './family.js';
import type { Family } from './family.js';
import type { Fields } from './fields.js';
import { attentionBlock, llamaLikeBlueprint, mlpBlock, readBiases, readLlamaLike } from './llama-like.js';
import { withSwitchedSliding } from './windows.js';
import { LLAMA_GGUF } from './gguf.js';

export interface SmolLm3Config extends TransformerConfig {
  /** For each layer. */
  rotates: boolean[];
}

const DEFAULTS = {
  vocab_size: 128_256,
  hidden_size: 2048,
  intermediate_size: 11_008,
  num_hidden_layers: 36,
  num_attention_heads: 16,
  num_key_value_heads: 4,
  max_position_embeddings: 32_768,
  rope_theta: 2e6,
  pad_token_id: 128_004,
  tie_word_embeddings: true,
};

/** In spite of its name, `no_rope_layers` has a 1 for each layer that does rotate. */
function readRotates(fields: Fields, layers: number): boolean[] {
  const isBit = (one: unknown): one is number => one === 0 || one === 1;
  if (fields.has('no_rope_layers'))
    return fields.list('no_rope_layers', layers, isBit, `0 or 1 for each of the ${layers} layers`).map(Boolean);
  const interval = fields.whole('no_rope_layer_interval', 4);
  return range(layers).map((at) => (at + 1) % interval !== 0);
}

export const smollm3: Family<SmolLm3Config> = {
  name: 'smollm3',
  example: 'HuggingFaceTB/SmolLM3-3B',
  classes: classesOf('SmolLM3'),
  gguf: {
    ...LLAMA_GGUF,
    architecture: 'smollm3',
    has: ['head_dim', 'tying'],
    unsupported: ({ rotates }: SmolLm3Config) =>
      rotates.every((does, at) => does === at % 4 < 3) ? undefined : 'no_rope_layers other than every fourth',
  },
  read(fields) {
    const biases = readBiases(fields, fields.flag('mlp_bias', false));
    const common = readLlamaLike(fields.withDefaults(DEFAULTS), { biases });
    const rotates = readRotates(fields, common.layers);
    return withSwitchedSliding(fields, { ...common, rotates }, (at) => !rotates[at]);
  },
  blueprint: (config) =>
    llamaLikeBlueprint(config, (at) => [
      attentionBlock(config, at, { spec: config.rotates[at] ? {} : { rotary: undefined } }),
      mlpBlock(config, at),
    ]),
};
