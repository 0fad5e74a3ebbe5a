// LoRA (Hu et al. 2021): a projection's output gains scale * B A x. Tensors are named as PEFT names them.
import { addon } from '../device/native.js';
import { UserError } from '../util/errors.js';
import { Random } from '../util/random.js';
import { suggest } from '../util/suggest.js';
import type { LoraBlueprint, LoraPair, LoraSettings } from './adapter.js';
import type { Blueprint } from './blueprint.js';
import type { Linear } from './linear.js';
import { matrixSpec, sizeOf, transpose } from './parameters.js';
import type { ParameterSpec, TensorReader } from './parameters.js';
import type { LoraSpec } from '../model/spec.js';

const DEFAULT_RANK = 16;

export const loraTensorName = (module: string, half: 'A' | 'B'): string =>
  `base_model.model.${module}.lora_${half}.weight`;

export const adaptableModules = (blueprint: Blueprint): string[] =>
  blueprint.linears.flatMap(({ modules }) => modules.map(({ name }) => name));

function chooseModules(blueprint: Blueprint, targets: readonly string[] | undefined): string[] {
  const all = adaptableModules(blueprint);
  const matches = (module: string, target: string): boolean => `.${module}`.endsWith(`.${target}`);
  const unknown = targets?.find((target) => !all.some((module) => matches(module, target)));
  if (unknown !== undefined) {
    const known = new Set(all.map((module) => module.split('.').at(-1)!));
    throw new UserError(`this model has no projection "${unknown}".${suggest(unknown, [...known])}`);
  }
  return all.filter((module) => targets?.some((target) => matches(module, target)) ?? true);
}

/** A model that already has an adapter goes on training it, so the recipe may only repeat its settings. */
export function resolveLora(spec: LoraSpec, blueprint: Blueprint, existing?: LoraSettings): LoraSettings {
  const rank = spec.rank ?? existing?.rank ?? DEFAULT_RANK;
  const scale = spec.alpha === undefined ? (existing?.scale ?? 2) : spec.alpha / rank;
  const modules = existing && !spec.targets ? existing.modules : chooseModules(blueprint, spec.targets);
  if (!existing) return { rank, scale, modules };
  if (
    rank === existing.rank &&
    Math.abs(scale / existing.scale - 1) < 1e-9 &&
    modules.join() === existing.modules.join()
  )
    return existing;
  throw new UserError(
    `the model already has an adapter, of rank ${existing.rank} and alpha ${existing.scale * existing.rank} on ` +
      `${existing.modules.length} projections. Go on training it with \`lora: {}\`, or merge it first with \`rlr export\`.`,
  );
}

export function loraBlueprintOf(blueprint: Blueprint, settings: LoraSettings): LoraBlueprint {
  const chosen = new Set(settings.modules);
  const pairsOf = ({ modules, weight }: Linear): LoraPair[] =>
    modules
      .filter(({ name }) => chosen.has(name))
      .map(({ name, first, count }) => ({
        module: name,
        first,
        a: matrixSpec(loraTensorName(name, 'A'), settings.rank, weight.columns, 'projection'),
        b: matrixSpec(loraTensorName(name, 'B'), count, settings.rank, 'projection'),
      }));
  const pairs = new Map(blueprint.linears.map((linear) => [linear.weight, pairsOf(linear)]));
  return { ...settings, pairs, parameters: [...pairs.values()].flat().flatMap(({ a, b }) => [a, b]) };
}

/** As PEFT starts one: B is zero, so the model is unchanged, and A is uniform within 1 / sqrt(inputs). */
export function newAdapter(seed: number): TensorReader {
  return ({ name, shape }, into) => {
    if (name.endsWith('.lora_B.weight')) return void into.fill(0);
    const random = new Random(seed, 'adapter', name);
    for (let at = 0; at < into.length; at++) into[at] = (2 * random.uniform() - 1) / Math.sqrt(shape[1]!);
  };
}

/** Reads a model's tensors with its adapter added in. */
export function mergeAdapter(lora: LoraBlueprint, readBase: TensorReader, readAdapter: TensorReader): TensorReader {
  const entries = [...lora.pairs].flatMap(([weight, pairs]) =>
    pairs.map((pair) => [`${pair.module}.weight`, { ...pair, transposed: weight.transposed }] as const),
  );
  const byName = new Map<string, LoraPair & { transposed?: boolean }>(entries);
  const valuesOf = ({ tensors: [tensor] }: ParameterSpec): Float32Array => {
    const values = new Float32Array(sizeOf(tensor!));
    readAdapter(tensor!, values);
    return values;
  };
  return (tensor, into) => {
    readBase(tensor, into);
    const pair = byName.get(tensor.name);
    if (!pair) return;
    const b = valuesOf(pair.b).map((value) => value * lora.scale);
    const aTransposed = new Float32Array(lora.rank * pair.a.columns);
    transpose(valuesOf(pair.a), lora.rank, pair.a.columns, aTransposed);
    const [left, right] = pair.transposed ? [aTransposed, b] : [b, aTransposed];
    const [rows, columns] = tensor.shape as [number, number];
    const kernels = addon().instructionSets[0]!.float32;
    const packed = new Float32Array(kernels.packedFloats(columns, lora.rank));
    kernels.pack(columns, lora.rank, right, packed);
    kernels.linear(rows, lora.rank, columns, left, packed, into, into);
  };
}
