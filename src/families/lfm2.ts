// LFM2: most layers mix tokens by a short gated convolution, and the rest by attention with a norm on each head.
import { Convolution, GatedConvolution } from '../nn/convolution.js';
import { Linear, NormedLinear } from '../nn/linear.js';
import { range } from '../util/collections.js';
import type { TransformerConfig } from './config.js';
import type { Family } from './family.js';
import type { Fields } from './fields.js';
import { attentionBlock, layerName, llamaLikeBlueprint, mlpBlock, readLlamaLike, rmsNorm } from './llama-like.js';
import { LLAMA_LIKE_GGUF } from './gguf.js';

export interface Lfm2Config extends TransformerConfig {
  /** For each layer, whether it has attention. */
  attends: boolean[];
  convolution: { taps: number; biased: boolean };
}

const DEFAULTS = {
  intermediate_size: 12288,
  num_key_value_heads: 8,
  max_position_embeddings: 128_000,
  rope_theta: 1e6,
  pad_token_id: 0,
  block_ffn_dim_multiplier: 1,
};

function readMlpWidth(fields: Fields): number {
  const stated = fields.whole('block_ff_dim' in fields.json ? 'block_ff_dim' : 'intermediate_size');
  if (!fields.flag('block_auto_adjust_ff_dim', true)) return stated;
  const width = Math.floor((2 * stated) / 3);
  if (fields.json.block_ffn_dim_multiplier === null) return width;
  const multiple = fields.whole('block_multiple_of', 256);
  return multiple * Math.ceil(Math.floor(fields.positive('block_ffn_dim_multiplier') * width) / multiple);
}

function readAttends(fields: Fields, layers: number): boolean[] {
  const key = fields.json.layer_types ? 'layer_types' : 'full_attn_idxs';
  const list = fields.json[key] ?? range(layers);
  if (!Array.isArray(list)) return fields.refuse(key, `"${key}" must be a list.`);
  if (
    key === 'layer_types' &&
    (list.length !== layers || list.some((one) => one !== 'conv' && one !== 'full_attention'))
  )
    fields.refuse(key, `"layer_types" must hold "conv" or "full_attention" for each of the ${layers} layers.`);
  const attends = range(layers).map((at) => (key === 'layer_types' ? list[at] !== 'conv' : list.includes(at)));
  return attends.includes(true) ? attends : fields.refuse(key, 'at least one layer must have attention.');
}

function convolutionBlock(config: Lfm2Config, at: number): GatedConvolution {
  const [{ width, convolution }, module] = [config, `${layerName(at)}.conv`];
  const linear = (outputs: Record<string, number>): Linear =>
    new Linear(module, { inputs: width, outputs, biased: convolution.biased });
  return new GatedConvolution(
    new NormedLinear(rmsNorm(config, `${layerName(at)}.operator_norm`), linear({ in_proj: 3 * width })),
    new Convolution(`${module}.conv`, { ...convolution, channels: width, silu: false }),
    linear({ out_proj: width }),
  );
}

export const lfm2: Family<Lfm2Config> = {
  name: 'lfm2',
  example: 'LiquidAI/LFM2-1.2B',
  classes: { languageModel: 'Lfm2ForCausalLM' },
  gguf: {
    ...LLAMA_LIKE_GGUF,
    architecture: 'lfm2',
    has: ['tying'],
    modules: {
      ...LLAMA_LIKE_GGUF.modules,
      'model.layers.#.operator_norm': 'blk.#.attn_norm',
      'model.layers.#.self_attn.q_layernorm': 'blk.#.attn_q_norm',
      'model.layers.#.self_attn.k_layernorm': 'blk.#.attn_k_norm',
      'model.layers.#.self_attn.out_proj': 'blk.#.attn_output',
      'model.layers.#.conv.in_proj': 'blk.#.shortconv.in_proj',
      'model.layers.#.conv.conv': 'blk.#.shortconv.conv',
      'model.layers.#.conv.out_proj': 'blk.#.shortconv.out_proj',
      'model.layers.#.ffn_norm': 'blk.#.ffn_norm',
      'model.layers.#.feed_forward.w1': 'blk.#.ffn_gate',
      'model.layers.#.feed_forward.w3': 'blk.#.ffn_up',
      'model.layers.#.feed_forward.w2': 'blk.#.ffn_down',
      'model.embedding_norm': 'token_embd_norm',
    },
    metadata: ({ attends, kvHeads, convolution }: Lfm2Config) => ({
      'attention.head_count_kv': ['int32', attends.map((does) => (does ? kvHeads : 0))],
      'shortconv.l_cache': ['uint32', convolution.taps],
    }),
    unsupported: ({ convolution }: Lfm2Config) => (convolution.biased ? 'conv_bias' : undefined),
  },
  read(given) {
    const fields = given.withDefaults(DEFAULTS);
    const config = readLlamaLike(fields);
    const taps = fields.whole('conv_L_cache', 3);
    if (taps < 2) fields.refuse('conv_L_cache', '"conv_L_cache" must be at least 2.');
    return {
      ...config,
      mlpWidth: readMlpWidth(fields),
      normEpsilon: fields.positive('norm_eps', 1e-5),
      tiedHead: fields.flag('tie_embedding', fields.flag('tie_word_embeddings', true)),
      attends: readAttends(fields, config.layers),
      convolution: { taps, biased: fields.flag('conv_bias', false) },
    };
  },
  blueprint(config) {
    const attention = { before: 'operator_norm', out: 'out_proj', headNorms: ['q_layernorm', 'k_layernorm'] as const };
    const inputs = { w1: config.mlpWidth, w3: config.mlpWidth };
    return llamaLikeBlueprint(
      config,
      (at) => [
        config.attends[at] ? attentionBlock(config, at, attention) : convolutionBlock(config, at),
        mlpBlock(config, at, { module: 'feed_forward', before: 'ffn_norm', inputs, out: 'w2' }),
      ],
      rmsNorm(config, 'model.embedding_norm'),
    );
  },
};
