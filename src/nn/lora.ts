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

/** PEFT's word for every projection inside the layers. */
const ALL_LINEAR = 'all-linear';

export const loraTensorName = (module: string, half: 'A' | 'B', ofTable = false): string =>
  `base_model.model.${module}.${ofTable ? `lora_embedding_${half}` : `lora_${half}.weight`}`;

const projectionsOf = (linears: readonly Linear[]): string[] =>
  linears.flatMap(({ modules }) => modules.map(({ name }) => name));

export const adaptableModules = (blueprint: Blueprint): string[] => [
  blueprint.embedding.module,
  ...projectionsOf(blueprint.linears),
  blueprint.headModule,
];

function chooseModules(blueprint: Blueprint, targets?: readonly string[]): string[] {
  // Experts are adapted only when asked for, since their adapters can be a hundred times as large as the rest.
  if (!targets) return projectionsOf(blueprint.linears.filter(({ weight }) => weight.share === undefined));
  const [all, projections] = [adaptableModules(blueprint), new Set(projectionsOf(blueprint.linears))];
  const matches = (module: string, target: string): boolean =>
    target === ALL_LINEAR ? projections.has(module) : `.${module}`.endsWith(`.${target}`);
  const unknown = targets.find((target) => !all.some((module) => matches(module, target)));
  if (unknown !== undefined) {
    const known = new Set(all.map((module) => module.split('.').at(-1)!));
    throw new UserError(`this model has no projection "${unknown}".${suggest(unknown, [...known, ALL_LINEAR])}`);
  }
  return all.filter((module) => targets.some((target) => matches(module, target)));
}

/** A model that already has an adapter goes on training it, so the recipe may only repeat its settings. */
export function resolveLora(spec: LoraSpec, blueprint: Blueprint, existing?: LoraSettings): LoraSettings {
  const rank = spec.rank ?? existing?.rank ?? DEFAULT_RANK;
  const scale = spec.alpha === undefined ? (existing?.scale ?? 2) : spec.alpha / rank;
  const modules = existing && !spec.targets ? existing.modules : chooseModules(blueprint, spec.targets);
  const rounding = (spec.quantize ?? existing?.quantize) === 'nf4' ? ({ quantize: 'nf4' } as const) : {};
  if (!existing) return { rank, scale, modules, ...rounding };
  if (
    rank === existing.rank &&
    Math.abs(scale / existing.scale - 1) < 1e-9 &&
    modules.join() === existing.modules.join()
  )
    return { rank, scale: existing.scale, modules, ...rounding };
  throw new UserError(
    `the model already has an adapter, of rank ${existing.rank} and alpha ${existing.scale * existing.rank} on ` +
      `${existing.modules.length} projections. Go on training it with \`lora: {}\`, or merge it first with \`rlr export\`.`,
  );
}

export function loraBlueprintOf(blueprint: Blueprint, settings: LoraSettings): LoraBlueprint {
  const chosen = new Set(settings.modules);
  for (const block of blueprint.blocks) block.checkAdapted?.(chosen);
  const pairOf = (module: string, inputs: number, outputs: number, first = 0, ofTable = false): LoraPair[] => {
    if (!chosen.has(module)) return [];
    const a = matrixSpec(loraTensorName(module, 'A', ofTable), settings.rank, inputs, 'projection');
    const b = matrixSpec(loraTensorName(module, 'B', ofTable), outputs, settings.rank, 'projection');
    const table = { ...a, rows: inputs, columns: settings.rank, use: 'table', transposed: true } as const;
    return [{ module, first, a: ofTable ? table : a, b }];
  };
  const pairsOf = ({ modules, weight }: Linear): LoraPair[] =>
    modules.flatMap(({ name, first, count }) => pairOf(name, weight.columns, count, first));
  const pairs = new Map(blueprint.linears.map((linear) => [linear.weight, pairsOf(linear)]));
  const { rows: vocabulary, columns: width } = blueprint.head;
  const embedding = pairOf(blueprint.embedding.module, vocabulary, width, 0, true);
  const head = pairOf(blueprint.headModule, width, vocabulary);
  const parameters = [embedding, ...pairs.values(), head].flat().flatMap(({ a, b }) => [a, b]);
  return { ...settings, pairs, embedding: embedding[0], head: head[0], parameters };
}

/**
 * As PEFT starts one, leaving the model unchanged: B is zero, and A is uniform within 1 / sqrt(inputs). For the
 * embedding, A is zero and B is standard normal.
 */
export function newAdapter(seed: number): TensorReader {
  return ({ name, shape }, into) => {
    if (/\.lora_(B\.weight|embedding_A)$/.test(name)) return void into.fill(0);
    const random = new Random(seed, 'adapter', name);
    const isNormal = name.endsWith('.lora_embedding_B');
    for (let at = 0; at < into.length; at++)
      into[at] = isNormal ? random.normal() : (2 * random.uniform() - 1) / Math.sqrt(shape[1]!);
  };
}

/** Reads a model's tensors with its adapter added in. */
export function mergeAdapter(lora: LoraBlueprint, readBase: TensorReader, readAdapter: TensorReader): TensorReader {
  const entries = [...lora.pairs].flatMap(([weight, pairs]) =>
    pairs.map((pair) => [`${pair.module}.weight`, { ...pair, transposed: weight.transposed }] as const),
  );
  const byName = new Map<string, LoraPair & { transposed?: boolean }>(entries);
  for (const pair of [lora.embedding, lora.head])
    if (pair) byName.set(`${pair.module}.weight`, { ...pair, transposed: pair.a.transposed });
  const valuesOf = ({ tensors: [tensor] }: ParameterSpec): Float32Array => {
    const values = new Float32Array(sizeOf(tensor!));
    readAdapter(tensor!, values);
    return values;
  };
  const kernels = addon().instructionSets[0]!.float32;
  const factorsOf = (pair: LoraPair & { transposed?: boolean }, columns: number) => {
    const b = valuesOf(pair.b).map((value) => value * lora.scale);
    const a = valuesOf(pair.a);
    const aTransposed = new Float32Array(a.length);
    transpose(a, lora.rank, a.length / lora.rank, aTransposed);
    const [left, right] = pair.transposed ? [aTransposed, b] : [b, aTransposed];
    const packed = new Float32Array(kernels.packedFloats(columns, lora.rank));
    kernels.pack(columns, lora.rank, right, packed);
    return { pair, left, packed };
  };
  let latest: ReturnType<typeof factorsOf> | undefined;
  return (tensor, into) => {
    readBase(tensor, into);
    const [pair, columns] = [byName.get(tensor.name), tensor.shape[1]!];
    if (!pair) return;
    if (latest?.pair !== pair) latest = factorsOf(pair, columns);
    const [first, rows] = [(tensor.first ?? 0) / columns, into.length / columns];
    const left = latest.left.subarray(first * lora.rank, (first + rows) * lora.rank);
    kernels.linear(rows, lora.rank, columns, left, latest.packed, into, into);
  };
}
