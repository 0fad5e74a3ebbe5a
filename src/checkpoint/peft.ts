// PEFT's files for a LoRA adapter.
import { isRecord } from '../util/collections.js';
import { UserError } from '../util/errors.js';
import { blueprintOf } from '../families/catalog.js';
import type { TransformerConfig } from '../families/config.js';
import { adaptableModules, loraBlueprintOf, loraTensorName } from '../nn/lora.js';
import type { LoraSettings } from '../nn/adapter.js';
import { tensorsIn } from '../nn/parameters.js';
import type { TensorSpec } from '../nn/parameters.js';
import { tensorsDiffer } from './safetensors.js';
import { namesOf } from './tied-head.js';
import { isOfVision, wrappedName } from './wrapper-names.js';

export const ADAPTER_CONFIG = 'adapter_config.json';
export const ADAPTER_WEIGHTS = 'adapter_model.safetensors';

/** How an adapter names the model that it belongs on. */
export interface BaseName {
  name: string;
  revision?: string;
}

/** The model under an adapter. */
interface Base {
  config: TransformerConfig;
  multimodal?: boolean;
}

const UNSUPPORTED = [
  'lora_bias',
  'modules_to_save',
  'rank_pattern',
  'alpha_pattern',
  'layer_replication',
  'trainable_token_indices',
  'alora_invocation_tokens',
  'target_parameters',
];
// PEFT turns each variant of LoRA on by a key of one of these forms. A few only scale the update, or choose its start.
const VARIANT = /^use_|_config$/;
const HARMLESS_VARIANTS = ['use_rslora', 'eva_config', 'runtime_config'];
// The others, such as PiSSA, also change the base model's weights.
const PLAIN_STARTS: unknown[] = [true, false, 'gaussian', 'eva', 'orthogonal'];

const isSet = (value: unknown): boolean =>
  isRecord(value) || Array.isArray(value) ? Object.keys(value).length > 0 : !!value;

export function baseNamedIn(json: Record<string, unknown>, file: string): BaseName {
  const { base_model_name_or_path: name, revision } = json;
  if (typeof name !== 'string' || name === '')
    throw new UserError('"base_model_name_or_path" must name the model that this adapter belongs on.', { file });
  return { name, revision: typeof revision === 'string' ? revision : undefined };
}

/** A list names modules by their endings, and a string is a pattern for the whole name. */
function matches(selector: unknown, module: string): boolean {
  if (Array.isArray(selector)) return selector.some((ending) => `.${module}`.endsWith(`.${String(ending)}`));
  return typeof selector === 'string' && new RegExp(`^(?:${selector})$`).test(module);
}

/** The key by which PEFT would leave `module` alone, and drop its weights. */
function keyThatOmits(json: Record<string, unknown>, module: string): string | undefined {
  const { target_modules: targets, exclude_modules: excluded, layers_to_transform: layers } = json;
  const chosenLayers: unknown[] = [layers ?? []].flat();
  const isNamedInFull = Array.isArray(targets) && targets.includes(module);
  const omits: Record<string, () => boolean> = {
    target_modules: () => isSet(targets) && targets !== 'all-linear' && !matches(targets, module),
    exclude_modules: () => matches(excluded, module),
    layers_to_transform: () =>
      chosenLayers.length > 0 && !isNamedInFull && !chosenLayers.includes(Number(/\.(\d+)\./.exec(module)![1])),
  };
  return Object.keys(omits).find((key) => {
    try {
      return omits[key]!();
    } catch {
      // A pattern in a syntax that only Python has says nothing here.
      return false;
    }
  });
}

/** PEFT saves copies of the embedding and the head beside their adapters, and loads those over the base's. */
function copiesOf(base: TransformerConfig): [copy: string, original: string][] {
  const { table, head } = namesOf(base);
  return [table, head].flatMap((name) =>
    [name, name.replace(/weight$/, 'base_layer.weight')].flatMap((copy) =>
      (base.tiedHead ? [table, head] : [name]).map((original): [string, string] => [
        `base_model.model.${copy}`,
        original,
      ]),
    ),
  );
}

export function requireUnchangedCopies(adapter: string, base: TransformerConfig, baseFiles: readonly string[]): void {
  const changed = copiesOf(base).find((names) => tensorsDiffer([...baseFiles, adapter], ...names));
  if (changed)
    throw new UserError(
      `holds a ${changed[1]} that is not its base's, as after resizing or rounding it. Merge the adapter with PEFT, ` +
        'and give rlr the merged model.',
      { file: adapter },
    );
}

/** The adapted modules are those that `tensorNames` has weights for. */
export function parseAdapterConfig(
  json: Record<string, unknown>,
  tensorNames: readonly string[],
  { config, multimodal }: Base,
  file: string,
): LoraSettings {
  const refuse = (key: string): never => {
    throw new UserError(`adapters with "${key}": ${JSON.stringify(json[key])} are not supported.`, { file });
  };
  if (json.peft_type !== 'LORA') refuse('peft_type');
  if ((json.bias ?? 'none') !== 'none') refuse('bias');
  if (!PLAIN_STARTS.includes(json.init_lora_weights ?? true)) refuse('init_lora_weights');
  const variants = Object.keys(json).filter((key) => VARIANT.test(key) && !HARMLESS_VARIANTS.includes(key));
  for (const key of [...UNSUPPORTED, ...variants]) if (isSet(json[key])) refuse(key);
  const { r: rank = 8, lora_alpha: alpha = 8 } = json;
  if (typeof rank !== 'number' || !Number.isInteger(rank) || rank < 1 || rank > 4096) return refuse('r');
  if (typeof alpha !== 'number' || !(alpha > 0)) return refuse('lora_alpha');

  const blueprint = blueprintOf(config);
  const present = new Set(tensorNames);
  const modules = adaptableModules(blueprint).filter((name) =>
    present.has(loraTensorName(name, 'A', name === blueprint.embedding.module)),
  );
  const settings = { rank, scale: alpha / (json.use_rslora === true ? Math.sqrt(rank) : rank), modules };
  const { parameters, embedding } = loraBlueprintOf(blueprint, settings);
  if (embedding && config.tiedHead && json.ensure_weight_tying) refuse('ensure_weight_tying');
  const known = new Set([...tensorsIn(parameters).map(({ name }) => name), ...copiesOf(config).map(([copy]) => copy)]);
  const stranger = tensorNames.find((name) => !known.has(name) && !(multimodal && isOfVision(name)));
  if (stranger !== undefined || modules.length === 0) {
    const problem = `${ADAPTER_WEIGHTS} holds ${stranger ?? 'nothing'}. rlr adapts only projections, the embedding and the head.`;
    throw new UserError(problem, { file });
  }
  for (const module of modules) {
    // The text model was once a whole language model within the multimodal one.
    const spellings = multimodal ? [module, wrappedName(module), `language_model.${module}`] : [module];
    const [key, ...others] = spellings.map((name) => keyThatOmits(json, name));
    if (key && others.every(Boolean))
      throw new UserError(`"${key}" leaves out ${module}, which ${ADAPTER_WEIGHTS} has weights for.`, { file });
  }
  return settings;
}

/** The text of its config, and its tensors under the names that they have in the class of the base that it names. */
export function adapterLayout(
  settings: LoraSettings,
  { config, multimodal }: Base,
  base: BaseName,
): { config: string; tensors: TensorSpec[] } {
  const { rank, scale, modules } = settings;
  const ending = (module: string): string => module.split('.').at(-1)!;
  const [blueprint, chosen] = [blueprintOf(config), new Set(modules)];
  // An ending names all its modules. PEFT finds experts by nothing else.
  const partial = new Set(adaptableModules(blueprint).flatMap((module) => (chosen.has(module) ? [] : ending(module))));
  const targets = new Set(modules.map((module) => (partial.has(ending(module)) ? module : ending(module))));
  const json = {
    peft_type: 'LORA',
    task_type: 'CAUSAL_LM',
    base_model_name_or_path: base.name,
    revision: base.revision ?? null,
    r: rank,
    lora_alpha: scale * rank,
    lora_dropout: 0,
    bias: 'none',
    fan_in_fan_out: blueprint.linears.some(({ weight }) => weight.transposed),
    // Endings would also match the vision model's projections.
    target_modules: multimodal ? modules.map(wrappedName) : [...targets],
  };
  const tensors = tensorsIn(loraBlueprintOf(blueprint, settings).parameters);
  return {
    config: `${JSON.stringify(json, null, 2)}\n`,
    tensors: multimodal ? tensors.map(({ name, shape }) => ({ name: wrappedName(name), shape })) : tensors,
  };
}
