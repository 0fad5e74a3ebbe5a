// A model's dimensions and tensors, as llama.cpp names them and lays them out.
import { blueprintOf, transpose } from '../../nn/blueprint.js';
import type { Block, TensorReader, TensorSpec } from '../../nn/blueprint.js';
import type { TransformerConfig } from '../../families/config.js';
import { scaled } from '../../nn/rotary.js';
import { UserError } from '../../util/errors.js';
import type { Dtype } from '../dtypes.js';
import { bufferedReader } from '../tensors.js';
import type { OutputTensor } from '../tensors.js';
import type { Metadata } from './format.js';

/** By Hugging Face's module, without its model and layer. */
const MODULES: Record<string, string> = {
  embed_tokens: 'token_embd',
  input_layernorm: 'attn_norm',
  'self_attn.q_proj': 'attn_q',
  'self_attn.k_proj': 'attn_k',
  'self_attn.v_proj': 'attn_v',
  'self_attn.q_norm': 'attn_q_norm',
  'self_attn.k_norm': 'attn_k_norm',
  'self_attn.o_proj': 'attn_output',
  post_attention_layernorm: 'ffn_norm',
  'mlp.gate_proj': 'ffn_gate',
  'mlp.up_proj': 'ffn_up',
  'mlp.down_proj': 'ffn_down',
  norm: 'output_norm',
  lm_head: 'output',
  wte: 'token_embd',
  wpe: 'position_embd',
  ln_1: 'attn_norm',
  'attn.c_attn': 'attn_qkv',
  'attn.c_proj': 'attn_output',
  ln_2: 'ffn_norm',
  'mlp.c_fc': 'ffn_up',
  'mlp.c_proj': 'ffn_down',
  ln_f: 'output_norm',
};
const TENSOR_NAME = /^(?:model\.|transformer\.)?(?:(?:layers|h)\.(\d+)\.)?(.+)\.(weight|bias)$/;

export function architectureMetadata(config: TransformerConfig): Metadata {
  const { family, width, heads, headSize, rope, biases } = config;
  if ((family === 'qwen3' && biases.attentionOut) || (family === 'qwen2' && heads * headSize !== width)) {
    const feature = family === 'qwen3' ? 'attention_bias' : 'a head_dim of its own';
    throw new UserError(`llama.cpp cannot run a ${family} model with ${feature}. Export it without --gguf.`);
  }
  if (rope?.scaling && family !== 'llama')
    throw new UserError(
      `llama.cpp cannot run a ${family} model with Llama 3's rotary scaling. Export it without --gguf.`,
    );
  const own: Metadata = {
    block_count: ['uint32', config.layers],
    context_length: ['uint32', config.contextLength],
    embedding_length: ['uint32', width],
    feed_forward_length: ['uint32', config.mlpWidth],
    'attention.head_count': ['uint32', heads],
    'attention.head_count_kv': ['uint32', config.kvHeads],
    'attention.key_length': ['uint32', headSize],
    'attention.value_length': ['uint32', headSize],
    [`attention.layer_norm_${family === 'gpt2' ? '' : 'rms_'}epsilon`]: ['float32', config.normEpsilon],
    'rope.freq_base': rope && ['float32', rope.base],
    'rope.dimension_count': rope && ['uint32', headSize],
  };
  const prefixed = Object.entries(own).map(([key, value]) => [`${family}.${key}`, value] as const);
  return { 'general.architecture': ['string', family], ...Object.fromEntries(prefixed) };
}

/** transformers rotates row i of a head with row i + headSize / 2; llama.cpp's `llama` rotates neighbours. */
function interleaveHalves(values: Float32Array, rows: number, headSize: number): Float32Array {
  const [columns, half] = [values.length / rows, headSize / 2];
  const result = new Float32Array(values.length);
  for (let row = 0; row < rows; row++) {
    const within = row % headSize;
    const from = row - within + (within >> 1) + (within % 2) * half;
    result.set(values.subarray(from * columns, (from + 1) * columns), row * columns);
  }
  return result;
}

/** llama.cpp takes Llama 3's scaling as a divisor for each frequency. */
function ropeDivisors({ rope, headSize }: TransformerConfig): OutputTensor[] {
  if (!rope?.scaling) return [];
  const divisors = new Float32Array(headSize / 2).map((_, pair) => {
    const frequency = rope.base ** ((-2 * pair) / headSize);
    return frequency / scaled(frequency, rope.scaling!);
  });
  return [{ name: 'rope_freqs.weight', shape: [divisors.length], dtype: 'float32', values: () => divisors }];
}

/** Rows past the `tokens` of the tokenizer are padding. They are left out, so that they cannot be sampled. */
export function ggufTensors(
  config: TransformerConfig,
  tokens: number,
  read: TensorReader,
  dtype: Dtype,
): OutputTensor[] {
  const { blocks, embedding, head, positions } = blueprintOf(config);
  const valuesOf = bufferedReader(read);
  const convert = (tensor: TensorSpec, block: Block): OutputTensor => {
    const [, layer, module, kind] = TENSOR_NAME.exec(tensor.name)!;
    const name = `${layer === undefined ? '' : `blk.${layer}.`}${MODULES[module!]}.${kind}`;
    const [rows, columns] = tensor.shape as [number, number];
    // What llama.cpp adds, rather than multiplies by, must be float32.
    const own = { name, shape: tensor.shape, dtype: block.use === 'vector' || block === positions ? 'float32' : dtype };
    if (block === embedding || block === head)
      return { ...own, shape: [tokens, columns], values: () => valuesOf(tensor).subarray(0, tokens * columns) };
    if (config.family === 'llama' && /\.[qk]_proj$/.test(module!))
      return { ...own, values: () => interleaveHalves(valuesOf(tensor), rows, config.headSize) };
    if (!block.transposed) return { ...own, values: () => valuesOf(tensor) };
    const transposed = (): Float32Array => {
      const values = new Float32Array(rows * columns);
      transpose(valuesOf(tensor), rows, columns, values);
      return values;
    };
    return { ...own, shape: [columns, rows], values: transposed };
  };
  return [...ropeDivisors(config), ...blocks.flatMap((block) => block.tensors.map((tensor) => convert(tensor, block)))];
}
