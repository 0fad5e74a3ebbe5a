// What is measured of the weights before they are written.
import { createHash } from 'node:crypto';
import { hashTensor } from '../policy/assembly.js';
import { blueprintOf, tensorsIn } from '../nn/blueprint.js';
import type { Block, TensorReader } from '../nn/blueprint.js';
import { loraBlueprintOf } from '../nn/lora.js';
import { widen } from '../checkpoint/safetensors.js';
import { scorerBlocks } from '../checkpoint/scorer.js';
import type { ModelSource } from '../checkpoint/source.js';
import { breathe } from '../util/breathe.js';
import { DTYPES, narrow } from './dtypes.js';
import type { Dtype } from './dtypes.js';
import { bufferedReader } from './tensors.js';

const SAMPLED_WEIGHTS = 1 << 16;

async function hashBlocks(prefix: string, sets: [Block[], TensorReader][], signal?: AbortSignal): Promise<string> {
  const hash = createHash('sha256').update(prefix);
  for (const [blocks, read] of sets) {
    const valuesOf = bufferedReader(read);
    for (const tensor of tensorsIn(blocks)) {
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
  const head: [Block[], TensorReader][] = scoring
    ? [[scorerBlocks(scoring.scorer, config.width), await scoring.openHead()]]
    : [];
  if (!source.adapter) return hashBlocks('', [[blueprint.blocks, await source.openWeights()], ...head], signal);
  const { base, settings, read } = source.adapter;
  const prefix = `${await weightsSha256(base, signal)}${Math.fround(settings.scale)}`;
  return hashBlocks(prefix, [[loraBlueprintOf(blueprint, settings).blocks, read], ...head], signal);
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
  for (const tensor of tensorsIn(blueprintOf(trained.config).blocks)) {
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
