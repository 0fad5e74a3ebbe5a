import type { Blueprint } from '../nn/blueprint.js';
import type { TransformerConfig } from './config.js';
import type { Fields } from './fields.js';

/** A family's config, before the catalog adds the family's name. */
export type Dimensions = Omit<TransformerConfig, 'family'>;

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

/** All that differs between kinds of model. */
export interface Family {
  /** Its `model_type`. */
  name: string;
  /** Its classes in transformers. */
  classes: { languageModel: string; sequenceClassifier: string; tokenClassifier: string };
  /** The module of a token classifier's head, where that is not `score`. */
  tokenClassifierHead?: string;
  gguf: GgufNames;
  /** Refuses anything that its blocks would compute wrongly. */
  read(fields: Fields): Dimensions;
  blueprint(config: TransformerConfig): Blueprint;
}

/** As transformers usually names them. */
export const classesOf = (prefix: string): Family['classes'] => ({
  languageModel: `${prefix}ForCausalLM`,
  sequenceClassifier: `${prefix}ForSequenceClassification`,
  tokenClassifier: `${prefix}ForTokenClassification`,
});
