// What a LoRA adapter consists of.
import type { Device, HeadAdapter, Tensor } from '../device/types.js';
import type { ParameterSpec } from './parameters.js';
import type { Weights } from './weights.js';

export interface LoraSettings {
  rank: number;
  scale: number;
  /** Whole module names, such as `model.layers.0.self_attn.q_proj`. */
  modules: string[];
  /** How the projections under it are rounded. */
  quantize?: 'nf4';
}

/** The adapter of one module, whose outputs are the columns of its stack from `first` on. */
export interface LoraPair {
  module: string;
  first: number;
  a: ParameterSpec;
  b: ParameterSpec;
}

export interface LoraBlueprint extends LoraSettings {
  /** By the weight of each projection. */
  pairs: Map<ParameterSpec, LoraPair[]>;
  /** As in PEFT, these two are separate even where the head is tied. The embedding's `a` is a table. */
  embedding?: LoraPair;
  head?: LoraPair;
  parameters: ParameterSpec[];
}

export interface Adapter {
  blueprint: LoraBlueprint;
  weights: Weights;
}

/** The scale goes on the narrow side, so the logits are never copied. */
export function headAdapterIn(device: Device, { blueprint, weights }: Adapter): HeadAdapter | undefined {
  const { head, scale } = blueprint;
  if (!head) return undefined;
  const [a, b] = [weights.of(head.a), weights.of(head.b)];
  const scaled = (x: Tensor): Tensor => {
    const y = device.sliceColumns(x, 0, x.columns, scale);
    device.release(x);
    return y;
  };
  const narrow = (x: Tensor): Tensor => scaled(device.linear(x, a));
  return {
    weight: b,
    narrow,
    backward(x, dLogits, dx) {
      const narrowed = narrow(x);
      const dNarrow = scaled(device.linearBackward(narrowed, b, dLogits));
      const share = device.linearBackward(x, a, dNarrow);
      const sum = device.addColumns(dx, 0, share, 1);
      device.release(narrowed, dNarrow, share);
      return sum;
    },
  };
}
