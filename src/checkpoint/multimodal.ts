// The text model inside a multimodal checkpoint, as a config.json of its own.
import { FAMILIES } from '../families/catalog.js';
import { isRecord } from '../util/collections.js';

type Json = Record<string, unknown>;

/** What the outer config says of the whole, and so of its text model. */
const OUTER_KEYS = ['tie_word_embeddings', 'quantization_config', 'transformers_weights', 'id2label', 'num_labels'];

/** Undefined unless `json` is a multimodal model's. */
export function textConfigOf(json: Json): Json | undefined {
  const text = isRecord(json.text_config) ? json.text_config : {};
  const candidates = FAMILIES.filter(({ multimodal }) => multimodal && multimodal.name === json.model_type);
  const family = candidates.find(({ name }) => name === text.model_type) ?? candidates[0];
  if (!family) return undefined;
  const { classes, multimodal } = family;
  const [outer = multimodal!.class] = Array.isArray(json.architectures) ? json.architectures.map(String) : [];
  const inner = outer.endsWith('ForSequenceClassification')
    ? classes.sequenceClassifier
    : outer === multimodal!.class && classes.languageModel;
  const ends = [...new Set([text.eos_token_id ?? [], json.eos_token_id ?? []].flat())];
  return {
    model_type: family.name,
    // Where neither config says, the weights decide.
    tie_word_embeddings: true,
    ...text,
    ...Object.fromEntries(OUTER_KEYS.filter((key) => (json[key] ?? null) !== null).map((key) => [key, json[key]])),
    ...(ends.length > 0 && { eos_token_id: ends }),
    architectures: [inner || outer],
  };
}
