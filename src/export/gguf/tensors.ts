// A model's tensors, as llama.cpp names them and lays them out.
import { blueprintOf, familyOf } from '../../families/catalog.js';
import type { TransformerConfig } from '../../families/config.js';
import { reordered } from '../../families/gguf.js';
import { bufferedReader, sizeOf, transpose } from '../../nn/parameters.js';
import type { ParameterSpec, TensorReader, TensorSpec } from '../../nn/parameters.js';
import { groupBy } from '../../util/collections.js';
import type { Dtype } from '../dtypes.js';
import type { OutputTensor } from '../tensors.js';

const TENSOR_NAME = /^(.+?)(\.weight|\.bias)?$/;
const NUMBER = /(?<=\.)\d+(?=\.)/g;

/** transformers rotates row i of a head with row i + headSize / 2; for some families, llama.cpp rotates neighbours. */
const interleaveHalves = (values: Float32Array, rows: number, headSize: number): Float32Array =>
  reordered(values, values.length / rows, headSize, (row) => (row >> 1) + ((row % 2) * headSize) / 2);

function stacked(parts: OutputTensor[]): OutputTensor {
  const size = sizeOf(parts[0]!);
  const values = (): Float32Array => {
    const all = new Float32Array(parts.length * size);
    parts.forEach((part, at) => all.set(part.values(), at * size));
    return all;
  };
  return { ...parts[0]!, shape: [parts.length, ...parts[0]!.shape], values };
}

function divided(whole: OutputTensor, names: string[]): OutputTensor[] {
  const shape = whole.shape.with(0, whole.shape[0]! / names.length);
  const size = sizeOf({ ...whole, shape });
  return names.map((name, at) => ({
    ...whole,
    name,
    shape,
    values: () => whole.values().subarray(at * size, (at + 1) * size),
  }));
}

/** Rows past the `tokens` of the tokenizer are padding. They are left out, so that they cannot be sampled. */
export function ggufTensors(
  config: TransformerConfig,
  tokens: number,
  read: TensorReader,
  dtype: Dtype,
): OutputTensor[] {
  const gguf = familyOf(config).gguf!;
  const tiedHead = config.tiedHead && gguf.has.includes('tying');
  const { parameters, embedding, head } = blueprintOf({ ...config, tiedHead });
  const valuesOf = bufferedReader(read);
  const convert = (tensor: TensorSpec, spec: ParameterSpec, module: string, name: string): OutputTensor => {
    // A convolution's kernel is [channels][1][taps].
    const isKernel = tensor.shape.length === 3;
    const shape = isKernel ? tensor.shape.toSpliced(1, 1) : tensor.shape;
    const [rows, columns] = shape as [number, number];
    // llama.cpp takes 16 bits only for matrix products and the embedding. It keeps routers whole too.
    const isWhole = spec.use === 'vector' || spec === embedding.positions || name.includes('gate_inp');
    const own = { name, shape, dtype: isWhole ? 'float32' : dtype };
    if (spec === embedding.table || spec === head)
      return { ...own, shape: [tokens, columns], values: () => valuesOf(tensor).subarray(0, tokens * columns) };
    if (gguf.interleaved?.includes(module))
      return { ...own, values: () => interleaveHalves(valuesOf(tensor), rows, config.headSize) };
    const change = gguf.change?.(module, config) ?? ((values) => values);
    if (!spec.transposed || isKernel) return { ...own, values: () => change(valuesOf(tensor), shape) };
    const transposed = (): Float32Array => {
      const values = new Float32Array(rows * columns);
      transpose(valuesOf(tensor), rows, columns, values);
      return values;
    };
    return { ...own, shape: [columns, rows], values: transposed };
  };
  const named = (tensor: TensorSpec, spec: ParameterSpec): OutputTensor[] => {
    const [, whole, kind = ''] = TENSOR_NAME.exec(tensor.name)!;
    const [module, layer] = [whole!.replace(NUMBER, '#'), whole!.match(NUMBER)?.[0] ?? ''];
    const names = [gguf.modules[module]!].flat().map((name) => name.replace('#', layer) + kind);
    return divided(convert(tensor, spec, module, names[0]!), names);
  };
  const tensors = parameters.flatMap((spec) => spec.tensors.flatMap((one) => named(one, spec)));
  const byName = groupBy(tensors, ({ name }) => name);
  return [...byName.values()].map((parts) => (parts.length > 1 ? stacked(parts) : parts[0]!));
}
