// What a LoRA adapter consists of.
import { headAdapterOf } from '../device/head-adapter.js';
import type { HeadAdapter } from '../device/head-adapter.js';
import type { Device } from '../device/types.js';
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

export const headAdapterIn = (
  device: Device,
  { blueprint: { head, scale }, weights }: Adapter,
): HeadAdapter | undefined => head && headAdapterOf(device, weights.of(head.a), weights.of(head.b), scale);
