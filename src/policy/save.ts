// Writes a model as Hugging Face or PEFT would, and its optimizer's moments beside it.
import { copyFileSync, existsSync, linkSync, mkdirSync, readdirSync, realpathSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Assembly, Base } from './assembly.js';
import { tensorsIn } from '../nn/parameters.js';
import { ADAPTER_CONFIG, ADAPTER_WEIGHTS, adapterLayout } from '../checkpoint/peft.js';
import type { BaseName } from '../checkpoint/peft.js';
import { openSafetensors, writeSafetensors } from '../checkpoint/safetensors.js';
import { SCORER_FILE } from '../checkpoint/scorer.js';
import { MODEL_WEIGHTS, OWN_BASE, VALUE_WEIGHTS } from '../checkpoint/files.js';
import { baseMetadata } from '../checkpoint/identity.js';
import { tyingOf } from '../checkpoint/tied-head.js';
import type { ModelSource } from '../checkpoint/source.js';
import type { NamedTensor, Weights } from '../nn/weights.js';
import { editJson } from '../util/json.js';

const MOMENTS = [
  ['firstMoment', 'exp_avg'],
  ['secondMoment', 'exp_avg_sq'],
] as const;

function writeWeights(file: string, weights: Weights): Promise<void> {
  return writeSafetensors(file, tensorsIn(weights.specs), weights.tensors('value'));
}

/** A base that may be deleted, such as a cached stage, goes along with its adapter. Hard links make that free. */
function keepBase({ source: { origin }, keptIn }: Base, folder: string): BaseName {
  if (!origin!.temporary) return origin!;
  const home = keptIn && existsSync(keptIn) ? join(keptIn, OWN_BASE) : origin!.name;
  mkdirSync(join(folder, OWN_BASE));
  for (const name of readdirSync(home)) {
    const [from, to] = [realpathSync(join(home, name)), join(folder, OWN_BASE, name)];
    try {
      linkSync(from, to);
    } catch {
      copyFileSync(from, to);
    }
  }
  return { name: OWN_BASE };
}

export async function saveModel(
  source: ModelSource,
  { base, adapter, valueHead }: Assembly,
  folder: string,
): Promise<void> {
  const { 'config.json': configText, ...files } = source.files;
  if (adapter) {
    const { config, tensors } = adapterLayout(adapter.blueprint, base.source, keepBase(base, folder));
    const metadata = baseMetadata(source.config, base.sha256!, adapter.blueprint);
    files[ADAPTER_CONFIG] = config;
    await writeSafetensors(join(folder, ADAPTER_WEIGHTS), tensors, adapter.weights.tensors('value'), metadata);
  } else {
    const changes = { ...tyingOf(source.config), dtype: 'float32', torch_dtype: 'float32' };
    files['config.json'] = editJson(configText!, (config) => ({ ...config, ...changes }));
    await writeWeights(join(folder, MODEL_WEIGHTS), base.weights);
  }
  if (valueHead) await writeWeights(join(folder, VALUE_WEIGHTS), valueHead);
  if (source.scoring) files[SCORER_FILE] = JSON.stringify(source.scoring.scorer, null, 2);
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
}

export function saveMoments(own: readonly Weights[], file: string, metadata?: Record<string, string>): Promise<void> {
  const specs = MOMENTS.flatMap(([, suffix]) =>
    own.flatMap((weights) => tensorsIn(weights.specs)).map(({ name, shape }) => ({ name: `${name}.${suffix}`, shape })),
  );
  async function* moments(): AsyncGenerator<NamedTensor> {
    for (const [slot] of MOMENTS) for (const weights of own) yield* weights.tensors(slot);
  }
  return writeSafetensors(file, specs, moments(), metadata);
}

export function loadMoments(own: readonly Weights[], file: string): void {
  const read = openSafetensors([file]);
  for (const [slot, suffix] of MOMENTS) {
    for (const weights of own)
      weights.load(slot, ({ name, shape }, into) => read({ name: `${name}.${suffix}`, shape }, into));
  }
}
