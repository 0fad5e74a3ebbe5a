// A model as a transformers folder, or its adapter as a PEFT folder.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { blueprintOf } from '../families/catalog.js';
import { bufferedReader, piecesOf, tensorsIn } from '../nn/parameters.js';
import type { TensorReader, TensorSpec } from '../nn/parameters.js';
import { ADAPTER_CONFIG, ADAPTER_WEIGHTS, adapterLayout } from '../checkpoint/peft.js';
import { MODEL_WEIGHTS, OWN_BASE } from '../checkpoint/files.js';
import { baseMetadata, heldSha256 } from '../checkpoint/identity.js';
import { summingHeader } from '../checkpoint/safetensors.js';
import { tyingOf } from '../checkpoint/tied-head.js';
import { unwrappedName } from '../checkpoint/wrapper-names.js';
import type { ModelSource } from '../checkpoint/source.js';
import { editJson } from '../util/json.js';
import type { Supervision } from '../util/reporter.js';
import { weightsSha256 } from './checks.js';
import { classifierLayout } from './classifier.js';
import { DTYPES } from './dtypes.js';
import type { Dtype } from './dtypes.js';
import { writeTensorFile } from './tensors.js';

function writeWeights(
  file: string,
  specs: readonly TensorSpec[],
  read: TensorReader,
  dtype: Dtype,
  supervision: Supervision,
  metadata?: Record<string, string>,
): Promise<void> {
  const valuesOf = bufferedReader(read);
  const tensors = specs.flatMap(piecesOf).map((tensor) => ({
    ...tensor,
    dtype,
    values: () => valuesOf({ ...tensor, name: unwrappedName(tensor.name) }),
  }));
  return writeTensorFile(file, summingHeader(specs, DTYPES[dtype].safetensors, metadata), tensors, 1, supervision);
}

const amended = (text = '{}', changes: object): string => `${editJson(text, (json) => ({ ...json, ...changes }))}\n`;

/** transformers may have saved the paths of the machine that a model was made on. */
function withoutPaths(name: string, text: string): string {
  if (!/^(tokenizer_|generation_)?config\.json$/.test(name)) return text;
  const isLocal = ([key, value]: [string, unknown]): boolean =>
    /(file|path|dir)$/.test(key) && typeof value === 'string' && /^(\/|~|[A-Z]:\\)/.test(value);
  const local = Object.entries(JSON.parse(text) as object).filter(isLocal);
  return local.length > 0 ? amended(text, Object.fromEntries(local.map(([key]) => [key, undefined]))) : text;
}

/** Other programs stop only at the ids of generation_config.json, so it lists all that training stopped at. */
function writeTextFiles(folder: string, { files, tokenizer }: ModelSource, own: Record<string, string>): void {
  const generation = amended(files['generation_config.json'], { eos_token_id: tokenizer.stopIds });
  const shared = Object.entries(files).filter(([name]) => name !== 'config.json');
  const all = { ...Object.fromEntries(shared), 'generation_config.json': generation, ...own };
  for (const [name, text] of Object.entries(all)) writeFileSync(join(folder, name), withoutPaths(name, text));
}

export async function writeModel(
  folder: string,
  source: ModelSource,
  dtype: Dtype,
  supervision: Supervision,
): Promise<void> {
  const { parameters, read, config, files } = source.scoring
    ? await classifierLayout(source)
    : { read: await source.openWeights(), parameters: blueprintOf(source.config).parameters, config: {}, files: {} };
  await writeWeights(join(folder, MODEL_WEIGHTS), tensorsIn(parameters), read, dtype, supervision);
  const changes = { ...tyingOf(source.config), ...config, dtype, torch_dtype: dtype, _name_or_path: undefined };
  writeTextFiles(folder, source, { ...files, 'config.json': amended(source.files['config.json'], changes) });
}

/** A base that exists nowhere else, such as an earlier stage's result, is written in `base/`. */
export async function writeAdapter(
  folder: string,
  source: ModelSource,
  dtype: Dtype,
  supervision: Supervision,
): Promise<void> {
  const { settings, base, read } = source.adapter!;
  const origin = base.origin!;
  const { config, tensors } = origin.temporary
    ? adapterLayout(settings, { config: base.config }, { name: OWN_BASE })
    : adapterLayout(settings, base, origin);
  const metadata = baseMetadata(
    base.config,
    heldSha256(await weightsSha256(base, supervision.signal), settings),
    settings,
  );
  await writeWeights(join(folder, ADAPTER_WEIGHTS), tensors, read, dtype, supervision, metadata);
  if (origin.temporary) {
    mkdirSync(join(folder, OWN_BASE));
    await writeModel(join(folder, OWN_BASE), base, 'float32', supervision);
  }
  writeTextFiles(folder, source, { [ADAPTER_CONFIG]: config });
}
