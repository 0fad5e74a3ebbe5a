import type { Blueprint } from '../nn/blueprint.js';
import type { TransformerConfig } from './config.js';
import type { Fields } from './fields.js';

/** A family's config, before the catalog adds the family's name. */
export type Dimensions<Config extends TransformerConfig = TransformerConfig> = Omit<Config, 'family'>;

/** How llama.cpp holds a family. */
export interface GgufNames {
  architecture: string;
  /** The key of the norms' epsilon, after the architecture. */
  epsilonKey: string;
  /** By Hugging Face's module. `#` stands for a layer's number. */
  modules: Record<string, string>;
  /** The Hugging Face modules in whose heads llama.cpp rotates neighbouring rows, not rows half a head apart. */
  interleaved?: readonly string[];
  /** A feature of this model that llama.cpp would compute differently. */
  unsupported?(config: TransformerConfig): string | undefined;
}

/** All that differs between kinds of model. `Config` may add plain fields that only its own file reads. */
export interface Family<Config extends TransformerConfig = TransformerConfig> {
  /** Its `model_type`. */
  name: string;
  /** Its classes in transformers. */
  classes: { languageModel: string; sequenceClassifier: string; tokenClassifier: string };
  /** The module of a token classifier's head, where that is not `score`. */
  tokenClassifierHead?: string;
  gguf: GgufNames;
  /** Refuses anything that its blocks would compute wrongly. */
  read(fields: Fields): Dimensions<Config>;
  blueprint(config: Config): Blueprint;
}

/** For a family without windows. Given one, transformers generates through it, but trains on the whole context. */
export function withoutWindows(fields: Fields, dimensions: Dimensions): Dimensions {
  const { layer_types: types, sliding_window: window } = fields.json;
  fields.require('use_sliding_window', false);
  if (Array.isArray(types) && types.some((type) => type !== 'full_attention'))
    fields.refuse('layer_types', 'in this family, "layer_types" may hold only "full_attention".');
  if (!Array.isArray(types) && typeof window === 'number' && window < dimensions.contextLength)
    fields.refuse('sliding_window', 'this family has no "sliding_window". Set it to null to attend to every token.');
  return dimensions;
}

/** As transformers usually names them. */
export const classesOf = (prefix: string): Family['classes'] => ({
  languageModel: `${prefix}ForCausalLM`,
  sequenceClassifier: `${prefix}ForSequenceClassification`,
  tokenClassifier: `${prefix}ForTokenClassification`,
});
