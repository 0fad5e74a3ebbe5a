import type { Blueprint } from '../nn/blueprint.js';
import type { TransformerConfig } from './config.js';
import type { Fields } from './fields.js';
import type { GgufFacts } from './gguf.js';

/** A family's config, before the catalog adds the family's name. */
export type Dimensions<Config extends TransformerConfig = TransformerConfig> = Omit<Config, 'family'>;

/** All that differs between kinds of model. `Config` may add plain fields that only its own file reads. */
export interface Family<Config extends TransformerConfig = TransformerConfig> {
  /** Its `model_type`. */
  name: string;
  /** A published model of it, to suggest in place of one that rlr does not run. */
  example: string;
  /** Those of its classes that transformers has. */
  classes: { languageModel: string; sequenceClassifier?: string; tokenClassifier?: string };
  /** The `model_type` and the class of a multimodal model that has this one as its `text_config`. */
  multimodal?: { name: string; class: string };
  /** The module of a token classifier's head, where that is not `score`. */
  tokenClassifierHead?: string;
  /** Absent where llama.cpp lacks the family. */
  gguf?: GgufFacts;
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
