// Reads a Hugging Face config.json, refusing anything that the transformer would compute wrongly.
import { isRecord } from '../util/collections.js';
import { UserError } from '../util/errors.js';
import { suggest } from '../util/suggest.js';

export const ARCHITECTURES = {
  llama: 'LlamaForCausalLM',
  qwen2: 'Qwen2ForCausalLM',
  qwen3: 'Qwen3ForCausalLM',
  gpt2: 'GPT2LMHeadModel',
};

const MOST_LAYERS = 1024;

export type Family = keyof typeof ARCHITECTURES;

/** Llama 3.1 slows the rotations whose wavelength is long beside the context that it was first trained on. */
export interface RopeScaling {
  factor: number;
  lowFrequencyFactor: number;
  highFrequencyFactor: number;
  originalContext: number;
}

export interface TransformerConfig {
  /** `gpt2` has LayerNorm, learned positions and a GELU MLP; the rest have RMS norms, rotary positions and SwiGLU. */
  family: Family;
  layers: number;
  width: number;
  heads: number;
  kvHeads: number;
  headSize: number;
  mlpWidth: number;
  /** Rows of the embedding and the head, padding included. */
  vocabulary: number;
  contextLength: number;
  /** Absent where positions are learned. */
  rope?: { base: number; scaling?: RopeScaling };
  normEpsilon: number;
  tiedHead: boolean;
  biases: { qkv: boolean; attentionOut: boolean; mlp: boolean };
  /** As in transformers, looking this id up gives the embedding no gradient. */
  padId?: number;
}

/** One map of the file. Its errors name the line of the key. */
class Fields {
  constructor(
    readonly json: Record<string, unknown>,
    private readonly text: string,
    private readonly file: string,
  ) {}

  refuse(key: string, problem: string): never {
    const line = this.text.split('\n').findIndex((content) => content.includes(`"${key}"`)) + 1;
    throw new UserError(problem, { file: this.file, line: line || undefined });
  }

  within(key: string): Fields {
    return new Fields(isRecord(this.json[key]) ? this.json[key] : {}, this.text, this.file);
  }

  positive(key: string, fallback?: unknown): number {
    const value = this.json[key] ?? fallback;
    return typeof value === 'number' && value > 0 ? value : this.refuse(key, `"${key}" must be a positive number.`);
  }

  whole(key: string, fallback?: number): number {
    const value = this.positive(key, fallback);
    const fits = Number.isInteger(value) && value <= 2 ** 24;
    return fits ? value : this.refuse(key, `"${key}" must be a whole number below 2^24.`);
  }

  layers(key: string, fallback?: number): number {
    const value = this.whole(key, fallback);
    return value <= MOST_LAYERS ? value : this.refuse(key, `a model may have at most ${MOST_LAYERS} layers.`);
  }

  /** The first of `allowed` is the default. */
  require(key: string, ...allowed: unknown[]): void {
    const value = this.json[key] ?? allowed[0];
    if (!allowed.includes(value)) this.refuse(key, `models with "${key}": ${JSON.stringify(value)} are not supported.`);
  }
}

function readFamily(fields: Fields): Family {
  const { model_type: type, architectures } = fields.json;
  const families = Object.keys(ARCHITECTURES);
  if (typeof type !== 'string' || !families.includes(type)) {
    fields.refuse('model_type', `unsupported architecture ${JSON.stringify(type)}.${suggest(String(type), families)}`);
  }
  const expected = ARCHITECTURES[type as Family];
  const [architecture = expected] = Array.isArray(architectures) ? (architectures as unknown[]) : [];
  if (architecture !== expected)
    fields.refuse('architectures', `unsupported architecture ${JSON.stringify(architecture)}. rlr runs ${expected}.`);
  return type as Family;
}

function readRope(fields: Fields): TransformerConfig['rope'] {
  const key = isRecord(fields.json.rope_scaling) ? 'rope_scaling' : 'rope_parameters';
  const rope = fields.within(key);
  for (const place of [fields, rope]) place.require('partial_rotary_factor', 1);
  const base = rope.positive('rope_theta', fields.positive('rope_theta', 10_000));
  const type = rope.json.rope_type ?? rope.json.type ?? 'default';
  if (type === 'default') return { base };
  if (type !== 'llama3') fields.refuse(key, `the rotary scaling ${JSON.stringify(type)} is not supported.`);
  const scaling = {
    factor: rope.positive('factor'),
    lowFrequencyFactor: rope.positive('low_freq_factor'),
    highFrequencyFactor: rope.positive('high_freq_factor'),
    originalContext: rope.whole('original_max_position_embeddings'),
  };
  if (scaling.highFrequencyFactor <= scaling.lowFrequencyFactor)
    fields.refuse('high_freq_factor', '"high_freq_factor" must be above "low_freq_factor".');
  return { base, scaling };
}

function readLlamaLike(fields: Fields, family: Family): TransformerConfig {
  const { json } = fields;
  fields.require('hidden_act', 'silu');
  fields.require('use_sliding_window', false);
  const width = fields.whole('hidden_size');
  const heads = fields.whole('num_attention_heads');
  const attentionBias = family !== 'qwen2' && json.attention_bias === true;
  const config = {
    family,
    layers: fields.layers('num_hidden_layers'),
    width,
    heads,
    kvHeads: fields.whole('num_key_value_heads', heads),
    headSize: fields.whole('head_dim', family === 'qwen3' ? 128 : Math.floor(width / heads)),
    mlpWidth: fields.whole('intermediate_size'),
    vocabulary: fields.whole('vocab_size'),
    contextLength: fields.whole('max_position_embeddings', 2048),
    rope: readRope(fields),
    normEpsilon: fields.positive('rms_norm_eps', 1e-6),
    tiedHead: json.tie_word_embeddings === true,
    biases: {
      qkv: attentionBias || family === 'qwen2',
      attentionOut: attentionBias,
      mlp: family === 'llama' && json.mlp_bias === true,
    },
    padId: typeof json.pad_token_id === 'number' ? json.pad_token_id : undefined,
  };
  if (heads % config.kvHeads !== 0)
    fields.refuse('num_key_value_heads', 'the key-value heads must divide the attention heads.');
  if (config.headSize % 2 !== 0) fields.refuse('hidden_size', 'rotary attention needs an even head size.');
  return config;
}

function readGpt2(fields: Fields): TransformerConfig {
  fields.require('activation_function', 'gelu_new', 'gelu_pytorch_tanh');
  fields.require('scale_attn_weights', true);
  for (const key of ['scale_attn_by_inverse_layer_idx', 'add_cross_attention']) fields.require(key, false);
  const [width, heads] = [fields.whole('n_embd', 768), fields.whole('n_head', 12)];
  if (width % (2 * heads) !== 0) fields.refuse('n_embd', '"n_embd" must be an even multiple of "n_head".');
  return {
    family: 'gpt2',
    layers: fields.layers('n_layer', 12),
    width,
    heads,
    kvHeads: heads,
    headSize: width / heads,
    mlpWidth: fields.whole('n_inner', 4 * width),
    vocabulary: fields.whole('vocab_size', 50_257),
    contextLength: fields.whole('n_positions', 1024),
    normEpsilon: fields.positive('layer_norm_epsilon', 1e-5),
    tiedHead: fields.json.tie_word_embeddings !== false,
    biases: { qkv: true, attentionOut: true, mlp: true },
  };
}

export function parseConfig(json: Record<string, unknown>, text: string, file: string): TransformerConfig {
  const fields = new Fields(json, text, file);
  const family = readFamily(fields);
  if (json.quantization_config)
    fields.refuse('quantization_config', 'models with "quantization_config" are not supported.');
  return family === 'gpt2' ? readGpt2(fields) : readLlamaLike(fields, family);
}

export function qkvWidth({ heads, kvHeads, headSize }: TransformerConfig): number {
  return (heads + 2 * kvHeads) * headSize;
}

/** The width of the MLP's first product: SwiGLU has a gate beside each value. */
export function mlpInWidth({ family, mlpWidth }: TransformerConfig): number {
  return family === 'gpt2' ? mlpWidth : 2 * mlpWidth;
}
