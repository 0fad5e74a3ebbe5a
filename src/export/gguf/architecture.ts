// A model's dimensions and tensors, as llama.cpp names them and lays them out.
import { blueprintOf, familyOf } from '../../families/catalog.js';
import { bufferedReader, transpose } from '../../nn/parameters.js';
import type { ParameterSpec, TensorReader, TensorSpec } from '../../nn/parameters.js';
import type { TransformerConfig } from '../../families/config.js';
import { slowing } from '../../nn/rotary.js';
import { UserError } from '../../util/errors.js';
import type { Dtype } from '../dtypes.js';
import type { OutputTensor } from '../tensors.js';
import type { Metadata } from '../../families/gguf.js';

const TENSOR_NAME = /^(.+)\.(weight|bias)$/;
const LAYER_NUMBER = /(?<=\.)\d+(?=\.)/;

export function architectureMetadata(config: TransformerConfig, tokens: number): Metadata {
  const { width, heads, headSize, rope } = config;
  const { gguf } = familyOf(config);
  if (!gguf) throw new UserError(`rlr cannot write a ${config.family} model as GGUF. Export it without --gguf.`);
  const { architecture } = gguf;
  const feature = gguf.unsupported?.(config);
  if (feature)
    throw new UserError(`llama.cpp cannot run a ${architecture} model with ${feature}. Export it without --gguf.`);
  const own: Metadata = {
    block_count: ['uint32', config.layers],
    context_length: ['uint32', config.contextLength],
    embedding_length: ['uint32', width],
    feed_forward_length: ['uint32', config.mlpWidth],
    'attention.head_count': ['uint32', heads],
    'attention.head_count_kv': ['uint32', config.kvHeads],
    'attention.key_length': ['uint32', headSize],
    'attention.value_length': ['uint32', headSize],
    [gguf.epsilonKey]: ['float32', config.normEpsilon],
    'rope.freq_base': rope && ['float32', rope.base],
    'rope.dimension_count': rope && ['uint32', headSize],
    vocab_size: ['uint32', tokens],
    ...gguf.metadata?.(config),
  };
  const prefixed = Object.entries(own).map(([key, value]) => [`${architecture}.${key}`, value] as const);
  return { 'general.architecture': ['string', architecture], ...Object.fromEntries(prefixed) };
}

/** transformers rotates row i of a head with row i + headSize / 2; for some families, llama.cpp rotates neighbours. */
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
  const divisors = new Float32Array(headSize / 2).map((_, pair) => 1 / slowing({ size: headSize, ...rope }, pair));
  return [{ name: 'rope_freqs.weight', shape: [divisors.length], dtype: 'float32', values: () => divisors }];
}

/** Rows past the `tokens` of the tokenizer are padding. They are left out, so that they cannot be sampled. */
export function ggufTensors(
  config: TransformerConfig,
  tokens: number,
  read: TensorReader,
  dtype: Dtype,
): OutputTensor[] {
  const { parameters, embedding, head } = blueprintOf(config);
  const { modules, interleaved } = familyOf(config).gguf!;
  const valuesOf = bufferedReader(read);
  const convert = (tensor: TensorSpec, spec: ParameterSpec): OutputTensor => {
    const [, whole, kind] = TENSOR_NAME.exec(tensor.name)!;
    const module = whole!.replace(LAYER_NUMBER, '#');
    const name = `${modules[module]!.replace('#', LAYER_NUMBER.exec(whole!)?.[0] ?? '')}.${kind}`;
    const [rows, columns] = tensor.shape as [number, number];
    // What llama.cpp adds, rather than multiplies by, must be float32.
    const added = spec.use === 'vector' || spec === embedding.positions;
    const own = { name, shape: tensor.shape, dtype: added ? 'float32' : dtype };
    if (spec === embedding.table || spec === head)
      return { ...own, shape: [tokens, columns], values: () => valuesOf(tensor).subarray(0, tokens * columns) };
    if (interleaved?.includes(module))
      return { ...own, values: () => interleaveHalves(valuesOf(tensor), rows, config.headSize) };
    if (!spec.transposed) return { ...own, values: () => valuesOf(tensor) };
    const transposed = (): Float32Array => {
      const values = new Float32Array(rows * columns);
      transpose(valuesOf(tensor), rows, columns, values);
      return values;
    };
    return { ...own, shape: [columns, rows], values: transposed };
  };
  return [
    ...ropeDivisors(config),
    ...parameters.flatMap((spec) => spec.tensors.map((tensor) => convert(tensor, spec))),
  ];
}
