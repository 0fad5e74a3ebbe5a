// What the families that descend from Llama share: RMS norms, rotary positions, SwiGLU, and their names.
import { Attention } from '../nn/attention.js';
import type { HeadNormSpec } from '../nn/attention.js';
import { Blueprint } from '../nn/blueprint.js';
import { Embedding } from '../nn/embedding.js';
import type { Layer } from '../nn/layer.js';
import { Linear, NormedLinear } from '../nn/linear.js';
import { Mlp } from '../nn/mlp.js';
import { Norm } from '../nn/norm.js';
import type { Rope } from '../nn/rotary.js';
import { isRecord, range } from '../util/collections.js';
import type { TransformerConfig } from './config.js';
import type { Dimensions } from './family.js';
import type { Fields } from './fields.js';

const ORIGINAL_CONTEXT = 'original_max_position_embeddings';

function readRope(fields: Fields, contextLength: number): Rope {
  const key = Object.keys(fields.within('rope_scaling').json).length > 0 ? 'rope_scaling' : 'rope_parameters';
  const rope = fields.within(key);
  if (Object.values(rope.json).some(isRecord)) fields.refuse(key, `"${key}" by layer type is not supported.`);
  for (const place of [fields, rope]) place.require('partial_rotary_factor', 1);
  const base = rope.positive('rope_theta', fields.positive('rope_theta', 10_000));
  const type = rope.json.rope_type ?? rope.json.type ?? 'default';
  if (type === 'default') return { base };
  if (type !== 'llama3') fields.refuse(key, `the rotary scaling ${JSON.stringify(type)} is not supported.`);
  const scaling = {
    factor: rope.positive('factor'),
    lowFrequencyFactor: rope.positive('low_freq_factor'),
    highFrequencyFactor: rope.positive('high_freq_factor'),
    originalContext: fields.whole(ORIGINAL_CONTEXT, rope.whole(ORIGINAL_CONTEXT, contextLength)),
  };
  if (scaling.highFrequencyFactor <= scaling.lowFrequencyFactor)
    fields.refuse('high_freq_factor', '"high_freq_factor" must be above "low_freq_factor".');
  return { base, scaling };
}

/** `defaults` are the family's own. With no `headSize` there or in the config, the heads share the width. */
export function readLlamaLike(
  fields: Fields,
  biases: Dimensions['biases'],
  defaults: { contextLength: number; headSize?: number },
): Dimensions {
  const { pad_token_id: padId } = fields.json;
  fields.require('hidden_act', 'silu');
  const width = fields.whole('hidden_size');
  const heads = fields.whole('num_attention_heads');
  const vocabulary = fields.whole('vocab_size');
  const contextLength = fields.whole('max_position_embeddings', defaults.contextLength);
  const config = {
    layers: fields.layers('num_hidden_layers'),
    width,
    heads,
    kvHeads: fields.whole('num_key_value_heads', heads),
    headSize: fields.whole('head_dim', defaults.headSize ?? Math.floor(width / heads)),
    mlpWidth: fields.whole('intermediate_size'),
    vocabulary,
    contextLength,
    rope: readRope(fields, contextLength),
    normEpsilon: fields.positive('rms_norm_eps', 1e-6),
    tiedHead: fields.flag('tie_word_embeddings', false),
    biases,
    // PyTorch counts a negative one from the end.
    padId: typeof padId === 'number' ? padId + (padId < 0 ? vocabulary : 0) : undefined,
  };
  if (heads % config.kvHeads !== 0)
    fields.refuse('num_key_value_heads', 'the key-value heads must divide the attention heads.');
  if (config.headSize % 2 !== 0) fields.refuse('hidden_size', 'rotary attention needs an even head size.');
  return config;
}

/** `headNorm` gives the norm of the query and key heads within an attention module, where a family has one. */
export function llamaLikeBlueprint(
  config: TransformerConfig,
  headNorm?: (attention: string) => HeadNormSpec,
): Blueprint {
  const { width, heads, kvHeads, headSize, mlpWidth, biases } = config;
  const [queries, keys] = [heads * headSize, kvHeads * headSize];
  const rotary = { ...config.rope!, size: headSize };
  const norm = (module: string): Norm => new Norm(module, width, { epsilon: config.normEpsilon, centred: false });
  const linear = (parent: string, inputs: number, outputs: Record<string, number>, biased: boolean): Linear =>
    new Linear(parent, { inputs, outputs, biased });

  const layerAt = (at: number): Layer => {
    const layer = `model.layers.${at}`;
    const [attention, mlp] = [`${layer}.self_attn`, `${layer}.mlp`];
    const qkv = linear(attention, width, { q_proj: queries, k_proj: keys, v_proj: keys }, biases.qkv);
    const gatesAndValues = linear(mlp, width, { gate_proj: mlpWidth, up_proj: mlpWidth }, biases.mlp);
    return [
      new Attention(
        { heads, kvHeads, headSize, window: config.windows?.[at], rotary },
        new NormedLinear(norm(`${layer}.input_layernorm`), qkv),
        linear(attention, queries, { o_proj: width }, biases.attentionOut),
        headNorm?.(attention),
      ),
      new Mlp(
        'swiglu',
        new NormedLinear(norm(`${layer}.post_attention_layernorm`), gatesAndValues),
        linear(mlp, mlpWidth, { down_proj: width }, biases.mlp),
      ),
    ];
  };
  const embedding = new Embedding('model.embed_tokens', config);
  return new Blueprint(embedding, range(config.layers).map(layerAt), norm('model.norm'), 'lm_head');
}

export const LLAMA_LIKE_GGUF = {
  epsilonKey: 'attention.layer_norm_rms_epsilon',
  modules: {
    'model.embed_tokens': 'token_embd',
    'model.layers.#.input_layernorm': 'blk.#.attn_norm',
    'model.layers.#.self_attn.q_proj': 'blk.#.attn_q',
    'model.layers.#.self_attn.k_proj': 'blk.#.attn_k',
    'model.layers.#.self_attn.v_proj': 'blk.#.attn_v',
    'model.layers.#.self_attn.o_proj': 'blk.#.attn_output',
    'model.layers.#.post_attention_layernorm': 'blk.#.ffn_norm',
    'model.layers.#.mlp.gate_proj': 'blk.#.ffn_gate',
    'model.layers.#.mlp.up_proj': 'blk.#.ffn_up',
    'model.layers.#.mlp.down_proj': 'blk.#.ffn_down',
    'model.norm': 'output_norm',
    lm_head: 'output',
  },
};
