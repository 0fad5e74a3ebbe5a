// The family to suggest for a model that rlr does not run.
import { isRecord } from '../util/collections.js';
import type { Family } from './family.js';

type Json = Record<string, unknown>;

/** What a config mentions, and the family with that kind of layer. */
const BY_LAYERS: [RegExp, string][] = [
  [/"\w*experts":[1-9]/, 'qwen3_moe'],
  [/mamba|ssm_|linear_att|conv_kernel/, 'qwen3_5_text'],
];

/** Its text model's; else an earlier or later one of its line; else one with its kind of layer; else Llama. */
export function nearestFamily(json: Json, families: readonly Family[]): Family {
  const named = (name: unknown): Family | undefined => families.find((family) => family.name === name);
  const type = String(json.model_type).toLowerCase();
  const alike = named(BY_LAYERS.find(([pattern]) => pattern.test(JSON.stringify(json)))?.[1]);
  const line = families.filter(({ name }) => name.replace(/\d.*/, '') === type.replace(/\d.*/, ''));
  return (
    named(isRecord(json.text_config) && json.text_config.model_type) ??
    line.find((family) => family === alike) ??
    line.findLast(({ name }) => type.startsWith(name)) ??
    line.at(0) ??
    alike ??
    named('llama')!
  );
}
