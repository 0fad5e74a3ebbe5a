// Puts a model's weights on a device: its base, and any adapter and scalar head.
import { join } from 'node:path';
import { whileAllocating } from '../device/out-of-memory.js';
import type { Device } from '../device/types.js';
import { blueprintOf } from '../families/catalog.js';
import { extendContext } from '../families/rope.js';
import { matrixSpec, vectorSpec } from '../nn/parameters.js';
import type { Blueprint } from '../nn/blueprint.js';
import type { ParameterSpec, TensorReader } from '../nn/parameters.js';
import type { Adapter } from '../nn/adapter.js';
import { loraBlueprintOf, newAdapter } from '../nn/lora.js';
import type { LoraSettings } from '../nn/adapter.js';
import { ADAPTER_WEIGHTS } from '../checkpoint/peft.js';
import { MODEL_WEIGHTS, VALUE_WEIGHTS } from '../checkpoint/files.js';
import { heldSha256 } from '../checkpoint/identity.js';
import { openSafetensors } from '../checkpoint/safetensors.js';
import { scorerParameters } from '../checkpoint/scorer.js';
import { untieDifferingHead } from '../checkpoint/tied-head.js';
import type { ModelSource } from '../checkpoint/source.js';
import { Weights } from '../nn/weights.js';
import type { Role } from '../nn/weights.js';

export interface Base {
  source: ModelSource;
  blueprint: Blueprint;
  weights: Weights;
  /** Of weights that cannot be read back, taken as they were loaded, by `heldSha256`. */
  sha256?: string;
  /** The latest checkpoint that carries it along, which outlasts the cache and lies on the next one's disk. */
  keptIn?: string;
}

export interface Assembly {
  base: Base;
  adapter?: Adapter;
  /** Its weight, then any bias. */
  valueHead?: Weights;
  /** What training changes and a checkpoint holds; all but a shared base. */
  own: Weights[];
}

export interface AssemblyOptions {
  /** Its weights will never change. */
  fixed?: boolean;
  /** Keeps the source's adapter apart from its base, or adds a new one. Without this, an adapter is merged in. */
  lora?: LoraSettings;
  /** The base under that adapter, where other models share it. Its owner releases it. */
  sharedBase?: Base;
  /** Scalar outputs for each token, which start at 0. */
  values?: number;
  /** Training changes only the scalar head. */
  frozenTrunk?: boolean;
  /** A folder that the model was saved to, whose weights take the place of the first ones. */
  saved?: string;
  /** Decides a new adapter's weights. */
  seed?: number;
  /** Stops the loading. */
  signal?: AbortSignal;
}

type Place = (specs: readonly ParameterSpec[], role: Role, quantize?: 'nf4') => Weights;

/** If `work` fails, all the weights that it placed on the device are released. */
async function placing<T>(device: Device, work: (place: Place) => Promise<T>): Promise<T> {
  const placed: Weights[] = [];
  try {
    return await work((specs, role, quantize) => {
      placed.push(new Weights(device, specs, role, undefined, quantize));
      return placed.at(-1)!;
    });
  } catch (error) {
    for (const weights of placed) weights.dispose();
    throw whileAllocating("The model's weights", error);
  }
}

/** The weights in the file `saved` take the place of the source's. */
async function loadBase(
  source: ModelSource,
  role: Role,
  place: Place,
  { saved, quantize, signal }: { saved?: string; quantize?: 'nf4'; signal?: AbortSignal },
): Promise<Base> {
  let sha256: string | undefined;
  if (saved) untieDifferingHead(source.config, [saved]);
  const read = saved
    ? openSafetensors([saved])
    : await source.openWeights(
        role === 'trained' ? undefined : (hash) => (sha256 = heldSha256(hash.digest('hex'), { quantize })),
      );
  const blueprint = blueprintOf(source.config);
  const weights = place(blueprint.parameters, role, quantize);
  await weights.loadInPieces(read, signal);
  return { source, blueprint, weights, sha256 };
}

function loadBare(source: ModelSource, { quantize }: LoraSettings, place: Place, signal?: AbortSignal): Promise<Base> {
  const base = source.adapter?.base ?? source;
  extendContext(base.config, source.config.contextLength);
  return loadBase(base, 'under-adapter', place, { quantize, signal });
}

/** The frozen model that adapters on `source` go on top of. */
export const loadAdapterBase = (
  source: ModelSource,
  lora: LoraSettings,
  device: Device,
  signal?: AbortSignal,
): Promise<Base> => placing(device, (place) => loadBare(source, lora, place, signal));

export const assemble = (source: ModelSource, device: Device, options: AssemblyOptions): Promise<Assembly> =>
  placing(device, (place) => loadParts(source, options, place));

async function loadParts(source: ModelSource, options: AssemblyOptions, place: Place): Promise<Assembly> {
  const { fixed, lora, sharedBase, values, saved, signal, seed = 0 } = options;
  const savedIn = (file: string): TensorReader | undefined =>
    saved ? openSafetensors([join(saved, file)]) : undefined;
  const trained = (specs: readonly ParameterSpec[], read: TensorReader): Weights => {
    const weights = place(specs, 'trained');
    weights.load('value', read);
    return weights;
  };
  const base = lora
    ? (sharedBase ?? (await loadBare(source, lora, place, signal)))
    : await loadBase(source, fixed ? 'fixed' : 'trained', place, {
        saved: saved && join(saved, MODEL_WEIGHTS),
        signal,
      });
  const assembly: Assembly = { base, own: lora ? [] : [base.weights] };

  // A new adapter changes nothing until it is trained.
  if (lora && (!fixed || saved || source.adapter)) {
    const blueprint = loraBlueprintOf(base.blueprint, lora);
    const read = savedIn(ADAPTER_WEIGHTS) ?? source.adapter?.read ?? newAdapter(seed);
    assembly.adapter = { blueprint, weights: trained(blueprint.parameters, read) };
    assembly.own.push(assembly.adapter.weights);
  }
  if (source.scoring) {
    const specs = scorerParameters(source.scoring.scorer, source.config.width);
    assembly.valueHead = trained(specs, savedIn(VALUE_WEIGHTS) ?? (await source.scoring.openHead()));
    assembly.own.push(assembly.valueHead);
  } else if (values) {
    const weight = matrixSpec('score.weight', values, source.config.width, 'projection');
    const specs = [weight, vectorSpec([['score.bias', values]])];
    assembly.valueHead = trained(specs, savedIn(VALUE_WEIGHTS) ?? ((_, into) => into.fill(0)));
    assembly.own.push(assembly.valueHead);
  }
  return assembly;
}
