// What is measured of the weights before they are written.
import { createHash } from 'node:crypto';
import { hashTensor } from '../policy/assembly.js';
import { blueprintOf } from '../families/catalog.js';
import { tensorsIn } from '../nn/parameters.js';
import type { ParameterSpec, TensorReader } from '../nn/parameters.js';
import { loraBlueprintOf } from '../nn/lora.js';
import { widen } from '../checkpoint/safetensors.js';
import { scorerParameters } from '../checkpoint/scorer.js';
import type { ModelSource } from '../checkpoint/source.js';
import { breathe } from '../util/breathe.js';
import { DTYPES, narrow } from './dtypes.js';
import type { Dtype } from './dtypes.js';
import { bufferedReader } from './tensors.js';

const SAMPLED_WEIGHTS = 1 << 16;

async function hashParameters(
  prefix: string,
  sets: [ParameterSpec[], TensorReader][],
  signal?: AbortSignal,
): Promise<string> {
  const hash = createHash('sha256').update(prefix);
  for (const [specs, read] of sets) {
    const valuesOf = bufferedReader(read);
    for (const tensor of tensorsIn(specs)) {
      await breathe(signal);
      hashTensor(hash, tensor.name, valuesOf(tensor));
    }
  }
  return hash.digest('hex');
}

/** What `LocalModel.weightsSha256` gives, without loading the model. */
export async function weightsSha256(source: ModelSource, signal?: AbortSignal): Promise<string> {
  const blueprint = blueprintOf(source.config);
  const { scoring, config } = source;
  const head: [ParameterSpec[], TensorReader][] = scoring
    ? [[scorerParameters(scoring.scorer, config.width), await scoring.openHead()]]
    : [];
  if (!source.adapter) return hashParameters('', [[blueprint.parameters, await source.openWeights()], ...head], signal);
  const { base, settings, read } = source.adapter;
  const prefix = `${await weightsSha256(base, signal)}${Math.fround(settings.scale)}`;
  return hashParameters(prefix, [[loraBlueprintOf(blueprint, settings).parameters, read], ...head], signal);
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
    const [all, first] = [after(tensor), before(tensor)];
    const values = all.subarray(0, SAMPLED_WEIGHTS);
    const rounded = new Float32Array(values.length);
    widen(DTYPES[dtype].safetensors, narrow(values, dtype, tensor.name), rounded);
    const weight = all.length / values.length;
    for (let at = 0; at < values.length; at++) {
      error += weight * (rounded[at]! - values[at]!) ** 2;
      update += weight * (values[at]! - first[at]!) ** 2;
    }
  }
  return update > 0 ? Math.sqrt(error / update) : null;
}
