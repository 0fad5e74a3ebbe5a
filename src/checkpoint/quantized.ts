// The base of an adapter as that adapter was trained on it.
import { roundToNf4 } from '../device/nf4.js';
import { blueprintOf } from '../families/catalog.js';
import type { TransformerConfig } from '../families/config.js';
import type { LoraSettings } from '../nn/adapter.js';
import { sizeOf, transpose } from '../nn/parameters.js';
import type { TensorReader } from '../nn/parameters.js';
import { hashing } from './identity.js';
import type { OpenWeights } from './identity.js';

function rounding(config: TransformerConfig, read: TensorReader): TensorReader {
  const specs = blueprintOf(config).parameters.filter(({ quantizable }) => quantizable);
  const byName = new Map(specs.flatMap((spec) => spec.tensors.map(({ name }) => [name, spec])));
  return (tensor, into) => {
    const spec = byName.get(tensor.name);
    if (!spec?.transposed) {
      read(tensor, into);
      return spec && roundToNf4(into, spec.columns);
    }
    // Blocks run along the inputs, and so across the stored rows.
    const { name, shape, first = 0 } = tensor;
    const [stored, values] = [0, 1].map(() => new Float32Array(sizeOf({ name, shape }))) as [
      Float32Array,
      Float32Array,
    ];
    read({ name, shape }, stored);
    transpose(stored, spec.columns, spec.rows, values);
    roundToNf4(values, spec.columns);
    transpose(values, spec.rows, spec.columns, stored);
    into.set(stored.subarray(first, first + into.length));
  };
}

/** With its projections rounded, if the adapter saw them so. Merged into that, it computes what was trained. */
export function asAdapted<Base extends { config: TransformerConfig; openWeights: OpenWeights }>(
  base: Base,
  { quantize }: LoraSettings,
): Base {
  const openWeights: OpenWeights = async (onHash) =>
    hashing(base.config, rounding(base.config, await base.openWeights()), onHash);
  return quantize ? { ...base, openWeights } : base;
}
