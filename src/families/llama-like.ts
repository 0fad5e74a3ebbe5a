// What the families that descend from Llama share: RMS norms, rotary positions, SwiGLU, and their names.
import { Attention } from '../nn/attention.js';
import type { AttentionSpec } from '../nn/attention-shapes.js';
import { Blueprint } from '../nn/blueprint.js';
import { Embedding } from '../nn/embedding.js';
import type { Layer } from '../nn/layer.js';
import { Linear, NormedLinear } from '../nn/linear.js';
import { Mlp } from '../nn/mlp.js';
import { Norm } from '../nn/norm.js';
import { Outlet } from '../nn/outlet.js';
import { range } from '../util/collections.js';
import type { TransformerConfig } from './config.js';
import type { Dimensions } from './family.js';
import type { Fields } from './fields.js';
import { readRotations } from './rope.js';
import type { RopeOptions } from './rope.js';

const UNBIASED = { qkv: false, attentionOut: false, mlp: false };

/** `attention_bias` covers all four projections. */
export function readBiases(fields: Fields, mlp = false): Dimensions['biases'] {
  const biased = fields.flag('attention_bias', false);
  return { qkv: biased, attentionOut: biased, mlp };
}

export interface LlamaLikeOptions extends RopeOptions {
  biases?: Dimensions['biases'];
}

/** `fields` come with the family's defaults. With no `head_dim`, the heads share the width. */
export function readLlamaLike(fields: Fields, { biases = UNBIASED, ...rotation }: LlamaLikeOptions = {}): Dimensions {
  const { pad_token_id: padId } = fields.json;
  fields.require('hidden_act', 'silu');
  const width = fields.whole('hidden_size');
  const heads = fields.whole('num_attention_heads');
  const vocabulary = fields.whole('vocab_size');
  const headSize = fields.whole('head_dim', Math.floor(width / heads));
  if (headSize % 2 !== 0) fields.refuse('hidden_size', 'rotary attention needs an even head size.');
  const config = {
    layers: fields.layers('num_hidden_layers'),
    width,
    heads,
    kvHeads: fields.whole('num_key_value_heads', heads),
    headSize,
    mlpWidth: fields.whole('intermediate_size'),
    vocabulary,
    ...readRotations(fields, headSize, rotation),
    normEpsilon: fields.positive('rms_norm_eps', 1e-6),
    tiedHead: fields.flag('tie_word_embeddings', false),
    biases,
    // PyTorch counts a negative one from the end.
    padId: typeof padId === 'number' ? padId + (padId < 0 ? vocabulary : 0) : undefined,
  };
  if (heads % config.kvHeads !== 0)
    fields.refuse('num_key_value_heads', 'the key-value heads must divide the attention heads.');
  return config;
}

export const layerName = (at: number): string => `model.layers.${at}`;

export const rmsNorm = (config: TransformerConfig, module: string, width = config.width, multiplier = 1): Norm =>
  new Norm(module, width, { epsilon: config.normEpsilon, centred: false, offset: config.gainOffset }, multiplier);

/** How a block differs from Llama's. Modules are named within the layer, and projections within `module`. */
interface BlockOptions {
  module?: string;
  /** The norm of its input, or null for none. */
  before?: string | null;
  /** The norm of its result, or a multiplier. */
  after?: string | number;
  /** The projections of its input with their outputs, in order. */
  inputs?: Record<string, number>;
  out?: string;
}

export interface AttentionOptions extends BlockOptions {
  /** The norms of each query head and each key head, within `module`. */
  headNorms?: readonly [queries: string, keys: string];
  /** Those norms span all the heads. */
  wholeNorms?: boolean;
  spec?: Partial<AttentionSpec>;
}

export interface MlpOptions extends BlockOptions {
  /** Between its projections. */
  width?: number;
  activation?: 'swiglu' | 'geglu';
}

function endsOf(
  config: TransformerConfig,
  at: number,
  { module, before, after, inputs, out }: Required<BlockOptions>,
  inner: number,
  biased: [input: boolean, out: boolean],
): [NormedLinear, Outlet] {
  const [layer, { width }] = [layerName(at), config];
  const first = new Linear(`${layer}.${module}`, { inputs: width, outputs: inputs, biased: biased[0] });
  const last = new Linear(`${layer}.${module}`, { inputs: inner, outputs: { [out]: width }, biased: biased[1] });
  return [
    new NormedLinear(before === null ? undefined : rmsNorm(config, `${layer}.${before}`), first),
    new Outlet(last, typeof after === 'string' ? rmsNorm(config, `${layer}.${after}`) : after),
  ];
}

export function attentionBlock(config: TransformerConfig, at: number, options: AttentionOptions = {}): Attention {
  const { heads, kvHeads, headSize, biases } = config;
  const [queries, keys] = [heads * headSize, kvHeads * headSize];
  const inputs = { q_proj: queries, k_proj: keys, v_proj: keys };
  const names = { module: 'self_attn', before: 'input_layernorm', after: 1, inputs, out: 'o_proj', ...options };
  const window = config.windows?.[at];
  const rope = (window === undefined ? undefined : config.slidingRope) ?? config.rope!;
  const rotary = { size: headSize, ...rope, context: config.contextLength };
  const [queryNorm, keyNorm] = options.headNorms?.map((name) => `${layerName(at)}.${names.module}.${name}`) ?? [];
  return new Attention(
    { heads, kvHeads, headSize, window, rotary, scale: config.attentionScale, ...options.spec },
    ...endsOf(config, at, names, queries, [biases.qkv, biases.attentionOut]),
    options.headNorms && {
      queries: queryNorm!,
      keys: keyNorm!,
      epsilon: config.normEpsilon,
      offset: config.gainOffset,
      whole: options.wholeNorms,
    },
  );
}

export function mlpBlock(config: TransformerConfig, at: number, options: MlpOptions = {}): Mlp {
  const { width = config.mlpWidth } = options;
  const inputs = { gate_proj: width, up_proj: width };
  const names = { module: 'mlp', before: 'post_attention_layernorm', after: 1, inputs, out: 'down_proj', ...options };
  return new Mlp(
    options.activation ?? 'swiglu',
    ...endsOf(config, at, names, width, [config.biases.mlp, config.biases.mlp]),
  );
}

export function llamaLikeBlueprint(
  config: TransformerConfig,
  layerAt = (at: number): Layer => [attentionBlock(config, at), mlpBlock(config, at)],
  finalNorm = rmsNorm(config, 'model.norm'),
): Blueprint {
  const embedding = new Embedding('model.embed_tokens', config);
  return new Blueprint(embedding, range(config.layers).map(layerAt), finalNorm, 'lm_head');
}

export const HEAD_NORMS = ['q_norm', 'k_norm'] as const;
