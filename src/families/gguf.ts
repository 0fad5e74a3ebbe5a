// How a family says the way that llama.cpp holds it.
import type { TransformerConfig } from './config.js';

type Scalar = number | boolean | string;

/** A value with its type. */
export type Field = [type: 'uint32' | 'int32' | 'float32' | 'bool' | 'string', value: Scalar | readonly Scalar[]];
export type Metadata = Record<string, Field | undefined>;

/** From a tensor's values in transformers to those in llama.cpp. */
export type Change = (values: Float32Array, shape: readonly number[]) => Float32Array;

export interface GgufFacts {
  architecture: string;
  /** The key of the norms' epsilon, after the architecture. */
  epsilonKey: string;
  /**
   * By Hugging Face's module, or by the whole name of a tensor that is no weight or bias. `#` stands for a number, of
   * which the first is the layer's. Tensors that get one name, as experts' do, are stacked.
   */
  modules: Record<string, string>;
  /** The Hugging Face modules in whose heads llama.cpp rotates neighbouring rows, not rows half a head apart. */
  interleaved?: readonly string[];
  /** `module` is a key of `modules`. */
  change?(module: string, config: TransformerConfig): Change | undefined;
  /** Adds to the usual keys, or replaces them. They are given without the architecture. */
  metadata?(config: TransformerConfig): Metadata;
  /** A feature of this model that llama.cpp would compute differently. */
  unsupported?(config: TransformerConfig): string | undefined;
}
