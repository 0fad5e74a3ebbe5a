// What is measured of the weights before they are written.
import { createHash } from 'node:crypto';
import type { Hash } from 'node:crypto';
import { hashTensor, hashWeights, heldSha256 } from '../checkpoint/identity.js';
import { blueprintOf } from '../families/catalog.js';
import { bufferedReader, piecesOf, sizeOf, tensorsIn } from '../nn/parameters.js';
import type { ParameterSpec, TensorReader } from '../nn/parameters.js';
import { loraBlueprintOf } from '../nn/lora.js';
import { widen } from '../checkpoint/safetensors.js';
import { scorerParameters } from '../checkpoint/scorer.js';
import type { ModelSource } from '../checkpoint/source.js';
import { breathe } from '../util/breathe.js';
import { DTYPES, narrow } from './dtypes.js';
import type { Dtype } from './dtypes.js';

const SAMPLED_WEIGHTS = 1 << 16;

/** An adapter's export asks for its base's twice. */
const known = new WeakMap<ModelSource, string>();

function hashParameters(hash: Hash, specs: ParameterSpec[], read: TensorReader): void {
  const valuesOf = bufferedReader(read);
  for (const tensor of tensorsIn(specs)) hashTensor(hash, tensor.name, valuesOf(tensor));
}

/** What `LocalModel.weightsSha256` gives, without loading the model. Weights that have one on record are held to it. */
export async function weightsSha256(source: ModelSource, signal?: AbortSignal): Promise<string> {
  if (known.has(source)) return known.get(source)!;
  const { adapter, scoring, config } = source;
  const base = adapter && heldSha256(await weightsSha256(adapter.base, signal), adapter.settings);
  const hash = adapter
    ? createHash('sha256').update(`${base}${Math.fround(adapter.settings.scale)}`)
    : await hashWeights(source, signal);
  if (adapter) hashParameters(hash, loraBlueprintOf(blueprintOf(config), adapter.settings).parameters, adapter.read);
  if (scoring) hashParameters(hash, scorerParameters(scoring.scorer, config.width), await scoring.openHead());
  known.set(source, hash.digest('hex'));
  return known.get(source)!;
}

/** |rounded - trained| / |trained - start|, over the first weights of each tensor. Null if training changed none. */
export async function roundingError(
  trained: ModelSource,
  start: ModelSource,
  dtype: Exclude<Dtype, 'float32'>,
  signal?: AbortSignal,
): Promise<number | null> {
  const [after, before] = [bufferedReader(await trained.openWeights()), bufferedReader(await start.openWeights())];
  let [error, update] = [0, 0];
  for (const tensor of tensorsIn(blueprintOf(trained.config).parameters)) {
    await breathe(signal);
    const piece = piecesOf(tensor)[0]!;
    const [all, first] = [after(piece), before(piece)];
    const values = all.subarray(0, SAMPLED_WEIGHTS);
    const rounded = new Float32Array(values.length);
    widen(DTYPES[dtype].safetensors, narrow(values, dtype, tensor.name), rounded);
    const weight = sizeOf(tensor) / values.length;
    for (let at = 0; at < values.length; at++) {
      error += weight * (rounded[at]! - values[at]!) ** 2;
      update += weight * (values[at]! - first[at]!) ** 2;
    }
  }
  return update > 0 ? Math.sqrt(error / update) : null;
}
