// The hash of a model's float32 weights, and holding a model or an adapter's base to the one on record.
// It is taken while the weights are read for their own sake, so a check costs no pass of its own.
import { createHash } from 'node:crypto';
import type { Hash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { blueprintOf } from '../families/catalog.js';
import type { TransformerConfig } from '../families/config.js';
import type { LoraSettings } from '../nn/adapter.js';
import { bufferedReader, piecesOf, sizeOf, tensorsIn } from '../nn/parameters.js';
import type { TensorReader } from '../nn/parameters.js';
import { breathe } from '../util/breathe.js';
import { isRecord } from '../util/collections.js';
import { UserError } from '../util/errors.js';
import { canonicalJson } from '../util/hash.js';
import { jsonIn } from '../util/json.js';
import { readText } from '../util/read-text.js';
import { STATE_FILE, VALUE_WEIGHTS } from './files.js';
import { inPieces, metadataOf, openSafetensors, tensorsOf } from './safetensors.js';

const BASE_KEY = 'rlr_base';
const QUANTIZE_KEY = 'rlr_quantize';

/** Is given the unfinished hash of a model's tensors, once all have been read in their blueprint's order. */
export type OnHash = (hash: Hash) => void;
export type OpenWeights = (onHash?: OnHash) => Promise<TensorReader>;

export function hashTensor(hash: Hash, name: string, values: Float32Array): void {
  for (const part of [name, ...inPieces(values)]) hash.update(part);
}

export function hashing(config: TransformerConfig, read: TensorReader, onHash?: OnHash): TensorReader {
  if (!onHash) return read;
  const [tensors, hash] = [tensorsIn(blueprintOf(config).parameters), createHash('sha256')];
  let [next, done] = [0, 0];
  return (tensor, into) => {
    read(tensor, into);
    if (tensor.name !== tensors[next]?.name || (tensor.first ?? 0) !== done) return;
    hashTensor(hash, done === 0 ? tensor.name : '', into);
    done = (done + into.length) % sizeOf(tensors[next]!);
    if (done > 0) return;
    if (++next === tensors.length) onHash(hash);
  };
}

/** Reads a model only to hash it, and so to make its checks. */
export async function hashWeights(
  model: { config: TransformerConfig; openWeights: OpenWeights },
  signal?: AbortSignal,
): Promise<Hash> {
  let whole: Hash | undefined;
  const valuesOf = bufferedReader(await model.openWeights((hash) => (whole = hash)));
  for (const tensor of tensorsIn(blueprintOf(model.config).parameters).flatMap(piecesOf)) {
    await breathe(signal);
    valuesOf(tensor);
  }
  return whole!;
}

/** `check` throws if the weights are wrong. It is not asked again once they have passed. */
export function checked(open: OpenWeights, check: OnHash): OpenWeights {
  let passed = false;
  return (onHash) =>
    passed
      ? open(onHash)
      : open((hash) => {
          check(hash.copy());
          passed = true;
          onHash?.(hash);
        });
}

/** The hash of a folder's weights, and what the user does to disown it. */
export interface Recorded {
  folder: string;
  sha256: string;
  disown: string;
}

function readJson(file: string): Record<string, unknown> {
  const state = jsonIn(readText(file));
  if (state === undefined) throw new UserError("cannot read this checkpoint's state: it is not JSON.", { file });
  return { ...(state as object) };
}

/** For a checkpoint, a copy of one, or a learner inside one. */
export function recordedInState(folder: string): Recorded | undefined {
  const isLearner = basename(dirname(folder)) === 'learners' && !existsSync(join(folder, STATE_FILE));
  const file = join(folder, isLearner ? '../..' : '', STATE_FILE);
  if (!existsSync(file)) return undefined;
  const state = readJson(file);
  const named = Object.entries(isRecord(state.learners) ? state.learners : {});
  const own = isLearner ? named.find(([name]) => learnerFolder(name) === basename(folder))?.[1] : state;
  const sha256 = isRecord(own) ? own.weights_sha256 : undefined;
  return typeof sha256 === 'string' ? { folder, sha256, disown: `use a copy without ${STATE_FILE}` } : undefined;
}

export const learnerFolder = (name: string): string => encodeURIComponent(name).replaceAll('.', '%2E');

/** An adapter that rlr 0.2 exported has a hash in its model card alone. */
export function recordedInCard(folder: string): Recorded | undefined {
  const file = join(folder, 'README.md');
  const line = /^A LoRA adapter in float32, .* rlr's hash of the unrounded weights is `([0-9a-f]{64})`/m;
  const sha256 = existsSync(file) ? line.exec(readText(file))?.[1] : undefined;
  return sha256 === undefined ? undefined : { folder, sha256, disown: 'take the hash out of its README.md' };
}

/** Goes on from `hash` over the tensors of `files` and of any scalar head. `suspect` may be what has changed. */
export function requireRecorded(record: Recorded, hash: Hash, files: readonly string[], suspect?: string): void {
  const head = join(record.folder, VALUE_WEIGHTS);
  for (const file of existsSync(head) ? [...files, head] : files) {
    const valuesOf = bufferedReader(openSafetensors([file]));
    for (const tensor of tensorsOf(file)) hashTensor(hash, tensor.name, valuesOf(tensor));
  }
  if (hash.digest('hex') === record.sha256) return;
  const remedy = suspect === undefined ? 'Put them back.' : `If ${suspect} has changed, put it back.`;
  throw new UserError(
    `its weights are not the ones that were saved. ${remedy} If the change was on purpose, ${record.disown}.`,
    { file: record.folder },
  );
}

/** What an adapter was trained on, whatever files and number format hold it. */
export interface BaseIdentity {
  sha256: string;
  config: Record<string, unknown>;
}

/** What decides a forward pass besides the weights. */
const arithmeticOf = (config: TransformerConfig): Record<string, unknown> => ({
  ...config,
  contextLength: undefined,
  padId: undefined,
  tiedHead: undefined,
});

type Rounding = Pick<LoraSettings, 'quantize'>;

/** Weights that are rounded make another model, which must share no evaluation with the first. */
export const heldSha256 = (sha256: string, { quantize }: Rounding): string =>
  quantize ? createHash('sha256').update(`${sha256}${quantize}`).digest('hex') : sha256;

/** For the metadata of an adapter's weights, which other programs pass over in silence. `held` is by `heldSha256`. */
export const baseMetadata = (
  config: TransformerConfig,
  held: string,
  { quantize }: Rounding = {},
): Record<string, string> => ({
  [BASE_KEY]: canonicalJson({ sha256: held, config: arithmeticOf(config) }),
  ...(quantize && { [QUANTIZE_KEY]: canonicalJson({ type: quantize }) }),
});

export function roundingIn(file: string): Rounding {
  const found = metadataOf(file, QUANTIZE_KEY);
  if (!found) return {};
  if (found.type === 'nf4') return { quantize: found.type };
  throw new UserError(`this adapter's base is quantized as ${JSON.stringify(found.type)}, and rlr has only nf4.`, {
    file,
  });
}

export function baseIdentityIn(file: string): BaseIdentity | undefined {
  const identity = metadataOf(file, BASE_KEY);
  return identity && { sha256: String(identity.sha256), config: isRecord(identity.config) ? identity.config : {} };
}

export const wrongBase = (file: string, base: string, difference: string): UserError =>
  new UserError(
    `this adapter was trained on another model than ${base} is now: ${difference}. If that has changed, put it back, ` +
      'or name a copy of the right one as "base_model_name_or_path" in adapter_config.json. To use this base on ' +
      `purpose, save a copy of the adapter without the metadata "${BASE_KEY}", and without any ${STATE_FILE}.`,
    { file },
  );

export function differingSetting(identity: BaseIdentity, config: TransformerConfig): string | undefined {
  const [before, now] = [identity.config, arithmeticOf(config)];
  return Object.keys({ ...before, ...now }).find((key) => canonicalJson([before[key]]) !== canonicalJson([now[key]]));
}
