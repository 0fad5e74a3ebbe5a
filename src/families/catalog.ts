// The families that rlr runs, and the way from a config.json to its blocks.
import type { Blueprint } from '../nn/blueprint.js';
import { countWeights } from '../nn/parameters.js';
import { isRecord } from '../util/collections.js';
import type { TransformerConfig } from './config.js';
import type { Family } from './family.js';
import { Fields } from './fields.js';
import { gemma3 } from './gemma3.js';
import { gpt2 } from './gpt2.js';
import { granite, granite4 } from './granite.js';
import { lfm2 } from './lfm2.js';
import { llama } from './llama.js';
import { ministral, ministral3, mistral } from './mistral.js';
import { nearestFamily } from './nearest.js';
import { olmo2, olmo3 } from './olmo.js';
import { phi3 } from './phi3.js';
import { qwen2 } from './qwen2.js';
import { qwen35Moe } from './qwen3-5-moe.js';
import { qwen35 } from './qwen3-5.js';
import { qwen3Moe } from './qwen3-moe.js';
import { qwen3 } from './qwen3.js';
import { smollm3 } from './smollm3.js';

export { configOfShape } from './llama.js';

export const FAMILIES: readonly Family[] = [
  llama,
  qwen2,
  qwen3,
  qwen3Moe,
  qwen35,
  qwen35Moe,
  gpt2,
  smollm3,
  mistral,
  ministral,
  ministral3,
  phi3,
  olmo2,
  olmo3,
  granite,
  granite4,
  gemma3,
  lfm2,
];

export const findFamily = (modelType: unknown): Family | undefined => FAMILIES.find(({ name }) => name === modelType);

export const familyOf = (config: TransformerConfig): Family => findFamily(config.family)!;

export const blueprintOf = (config: TransformerConfig): Blueprint => familyOf(config).blueprint(config);

export const countParameters = (config: TransformerConfig): number => countWeights(blueprintOf(config).parameters);

function readFamily(fields: Fields): Family {
  const { model_type: type, architectures } = fields.json;
  const family = findFamily(type);
  if (!family) {
    const { name, example } = nearestFamily(fields.json, FAMILIES);
    const advice = `The nearest that rlr runs is "${name}", such as ${example}.`;
    fields.refuse('model_type', `unsupported architecture ${JSON.stringify(type)}. ${advice}`);
  }
  const expected = family.classes.languageModel;
  const [architecture = expected] = Array.isArray(architectures) ? (architectures as unknown[]) : [];
  // The first LFM2 checkpoints say LFM2ForCausalLM.
  if (String(architecture).toLowerCase() !== expected.toLowerCase())
    fields.refuse('architectures', `unsupported architecture ${JSON.stringify(architecture)}. rlr runs ${expected}.`);
  return family;
}

const QUANTIZED = ' Name the 16-bit model that it was made from, and hold that at 4 bits with `lora.quantize: nf4`.';

/** transformers acts on these outside any family's own code. */
function refuseGeneralSettings(fields: Fields): void {
  fields.require('is_causal', true);
  for (const key of ['quantization_config', 'per_layer_config', 'transformers_weights', 'attention_chunk_size']) {
    const value = fields.json[key];
    if (isRecord(value) ? Object.keys(value).length > 0 : value)
      fields.refuse(key, `models with "${key}" are not supported.${key === 'quantization_config' ? QUANTIZED : ''}`);
  }
}

/** Reads a Hugging Face config.json, whose `text` gives errors their line. */
export function parseConfig(json: Record<string, unknown>, text: string, file: string): TransformerConfig {
  const fields = new Fields(json, text, file);
  const family = readFamily(fields);
  refuseGeneralSettings(fields);
  return { family: family.name, ...family.read(fields) };
}
