// Qwen3.5: most layers mix tokens by Gated DeltaNet, and the rest by gated attention. On text, its mRoPE is plain rotary.
import { DELTA_HEAD } from '../device/delta-rule.js';
import type { DeltaShape } from '../device/delta-rule.js';
import type { Block } from '../nn/block.js';
import { Convolution } from '../nn/convolution.js';
import { DeltaNet } from '../nn/delta-net.js';
import { Linear, NormedLinear } from '../nn/linear.js';
import { Norm } from '../nn/norm.js';
import { vectorSpec } from '../nn/parameters.js';
import { range } from '../util/collections.js';
import type { TransformerConfig } from './config.js';
import type { Dimensions, Family } from './family.js';
import type { Fields } from './fields.js';
import {
  attentionBlock,
  HEAD_NORMS,
  layerName,
  llamaLikeBlueprint,
  mlpBlock,
  readBiases,
  readLlamaLike,
  rmsNorm,
} from './llama-like.js';
import { FULL } from './windows.js';
import { HEAD_NORMS_GGUF, LLAMA_LIKE_GGUF, plusOne, reordered } from './gguf.js';
import type { Change, GgufFacts } from './gguf.js';

export interface Qwen35Config extends TransformerConfig {
  /** For each layer, whether it has attention. */
  attends: boolean[];
  deltaNet: DeltaShape & { taps: number };
}

const DEFAULTS = {
  vocab_size: 248_320,
  hidden_size: 4096,
  intermediate_size: 12_288,
  num_hidden_layers: 32,
  num_attention_heads: 16,
  num_key_value_heads: 4,
  head_dim: 256,
  max_position_embeddings: 32_768,
  partial_rotary_factor: 0.25,
};
const LINEAR = 'linear_attention';

function readAttends(fields: Fields, layers: number): boolean[] {
  const interval = fields.whole('full_attention_interval', 4);
  const isType = (type: unknown): type is string => type === FULL || type === LINEAR;
  const what = `"${FULL}" or "${LINEAR}" for each of the ${layers} layers`;
  const attends = fields.has('layer_types')
    ? fields.list('layer_types', layers, isType, what).map((type) => type === FULL)
    : range(layers).map((at) => (at + 1) % interval === 0);
  return attends.includes(true) ? attends : fields.refuse('layer_types', `at least one layer must have "${FULL}".`);
}

function readDeltaNet(fields: Fields): Qwen35Config['deltaNet'] {
  const sizeOf = (key: string): number => {
    const size = fields.whole(key, 128);
    return size <= DELTA_HEAD ? size : fields.refuse(key, `"${key}" above ${DELTA_HEAD} is not supported.`);
  };
  const [keyHeads, valueHeads] = [fields.whole('linear_num_key_heads', 16), fields.whole('linear_num_value_heads', 32)];
  if (valueHeads % keyHeads !== 0)
    fields.refuse('linear_num_key_heads', '"linear_num_key_heads" must divide "linear_num_value_heads".');
  const taps = fields.whole('linear_conv_kernel_dim', 4);
  if (taps < 2) fields.refuse('linear_conv_kernel_dim', '"linear_conv_kernel_dim" must be at least 2.');
  return {
    keyHeads,
    valueHeads,
    keySize: sizeOf('linear_key_head_dim'),
    valueSize: sizeOf('linear_value_head_dim'),
    taps,
  };
}

export function readQwen35(fields: Fields): Dimensions<Qwen35Config> {
  fields.require('attn_output_gate', true);
  const config = readLlamaLike(fields.withDefaults(DEFAULTS), { biases: readBiases(fields), partialRotary: true });
  return { ...config, gainOffset: 1, attends: readAttends(fields, config.layers), deltaNet: readDeltaNet(fields) };
}

function deltaNetBlock(config: Qwen35Config, at: number): DeltaNet {
  const [{ width, deltaNet: shape }, module] = [config, `${layerName(at)}.linear_attn`];
  const { keyHeads, valueHeads, keySize, valueSize, taps } = shape;
  const values = valueHeads * valueSize;
  const channels = 2 * keyHeads * keySize + values;
  const outputs = { in_proj_qkv: channels, in_proj_z: values, in_proj_b: valueHeads, in_proj_a: valueHeads };
  return new DeltaNet({
    shape,
    input: new NormedLinear(
      rmsNorm(config, `${layerName(at)}.input_layernorm`),
      new Linear(module, { inputs: width, outputs, biased: false }),
    ),
    convolution: new Convolution(`${module}.conv1d`, { channels, taps, biased: false, silu: true }),
    decay: vectorSpec(['dt_bias', 'A_log'].map((name) => [`${module}.${name}`, valueHeads])),
    // The one norm whose gain is not stored less 1.
    norm: new Norm(`${module}.norm`, valueSize, { epsilon: config.normEpsilon, centred: false }),
    out: new Linear(module, { inputs: values, outputs: { out_proj: width }, biased: false }),
  });
}

/** The first block of a layer. */
export function mixingBlock(config: Qwen35Config, at: number): Block {
  if (!config.attends[at]) return deltaNetBlock(config, at);
  const [queries, keys] = [config.heads * config.headSize, config.kvHeads * config.headSize];
  const inputs = { q_proj: 2 * queries, k_proj: keys, v_proj: keys };
  return attentionBlock(config, at, { inputs, headNorms: HEAD_NORMS });
}

/** transformers keeps the value heads of a key head together. llama.cpp takes the first of each, then the second. */
function ggufChange(module: string, { deltaNet }: Qwen35Config): Change | undefined {
  const { keyHeads, valueHeads, keySize, valueSize } = deltaNet;
  const tiled = (values: Float32Array, size = values.length / valueHeads): Float32Array =>
    reordered(values, size, valueHeads, (at) => (at % keyHeads) * (valueHeads / keyHeads) + Math.floor(at / keyHeads));
  const [, name] = module.split('.linear_attn.');
  if (!name) return module.endsWith('norm') ? plusOne : undefined;
  if (name === 'norm') return undefined;
  if (name === 'out_proj') return (values) => tiled(values, valueSize);
  if (name === 'A_log') return (values) => tiled(values).map((value) => -Math.exp(value));
  const skippedRows = name === 'in_proj_qkv' || name === 'conv1d' ? 2 * keyHeads * keySize : 0;
  return (values, [, columns = 1]) => {
    values.set(tiled(values.subarray(skippedRows * columns)), skippedRows * columns);
    return values;
  };
}

const GGUF: GgufFacts = {
  ...LLAMA_LIKE_GGUF,
  architecture: 'qwen35',
  has: ['head_dim', 'tying'],
  modules: {
    ...LLAMA_LIKE_GGUF.modules,
    ...HEAD_NORMS_GGUF,
    'model.layers.#.post_attention_layernorm': 'blk.#.post_attention_norm',
    'model.layers.#.linear_attn.in_proj_qkv': 'blk.#.attn_qkv',
    'model.layers.#.linear_attn.in_proj_z': 'blk.#.attn_gate',
    'model.layers.#.linear_attn.in_proj_b': 'blk.#.ssm_beta',
    'model.layers.#.linear_attn.in_proj_a': 'blk.#.ssm_alpha',
    'model.layers.#.linear_attn.conv1d': 'blk.#.ssm_conv1d',
    'model.layers.#.linear_attn.dt_bias': 'blk.#.ssm_dt.bias',
    'model.layers.#.linear_attn.A_log': 'blk.#.ssm_a',
    'model.layers.#.linear_attn.norm': 'blk.#.ssm_norm',
    'model.layers.#.linear_attn.out_proj': 'blk.#.ssm_out',
  },
  change: ggufChange,
  metadata: ({ attends, deltaNet, rope, headSize }: Qwen35Config) => ({
    full_attention_interval: ['uint32', attends.indexOf(true) + 1],
    // The rotated pairs go in turn to time, height and width, which for text are all the position.
    'rope.dimension_sections': [
      'int32',
      [...range(3).map((at) => Math.ceil(((rope!.size ?? headSize) / 2 - at) / 3)), 0],
    ],
    'ssm.conv_kernel': ['uint32', deltaNet.taps],
    'ssm.state_size': ['uint32', deltaNet.keySize],
    'ssm.group_count': ['uint32', deltaNet.keyHeads],
    'ssm.time_step_rank': ['uint32', deltaNet.valueHeads],
    'ssm.inner_size': ['uint32', deltaNet.valueHeads * deltaNet.valueSize],
  }),
  unsupported({ attends, deltaNet }: Qwen35Config) {
    if (deltaNet.keySize !== deltaNet.valueSize) return 'a linear_value_head_dim unlike its linear_key_head_dim';
    const interval = attends.indexOf(true) + 1;
    return attends.every((does, at) => does === ((at + 1) % interval === 0)) ? undefined : 'these layer_types';
  },
};

export const qwen35: Family<Qwen35Config> = {
  name: 'qwen3_5_text',
  example: 'Qwen/Qwen3.5-2B',
  classes: { languageModel: 'Qwen3_5ForCausalLM', sequenceClassifier: 'Qwen3_5TextForSequenceClassification' },
  multimodal: { name: 'qwen3_5', class: 'Qwen3_5ForConditionalGeneration' },
  gguf: GGUF,
  read: readQwen35,
  blueprint: (config) => llamaLikeBlueprint(config, (at) => [mixingBlock(config, at), mlpBlock(config, at)]),
};
