// Checks a folder that rlr saved without loading it: before it is copied, or taken from the cache.
import { createHash } from 'node:crypto';
import { existsSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { filesUnder } from '../util/folder.js';
import { codeOf, UserError } from '../util/errors.js';
import { withLock } from '../util/lock.js';
import type { Supervision } from '../util/reporter.js';
import { MODEL_WEIGHTS, OWN_BASE, VALUE_WEIGHTS } from './files.js';
import { recordedInState, requireRecorded } from './identity.js';
import { ADAPTER_CONFIG, ADAPTER_WEIGHTS } from './peft.js';
import { verifySafetensors } from './safetensors.js';
import { SCORER_FILE } from './scorer.js';

/** Every weight and optimizer file under `folder`. One from rlr 0.2 has no checksums, but may have a hash on record. */
export function verifyTensorFiles(folder: string): void {
  for (const name of filesUnder(folder).filter((name) => name.endsWith('.safetensors'))) {
    const file = join(folder, name);
    const record = !verifySafetensors(file) && file.endsWith(`/${MODEL_WEIGHTS}`) && recordedInState(dirname(file));
    if (record) requireRecorded(record, createHash('sha256'), [file]);
  }
}

function hasAllFiles(folder: string): boolean {
  const has = (name: string): boolean => existsSync(join(folder, name));
  const json = (name: string) => JSON.parse(readFileSync(join(folder, name), 'utf8')) as Record<string, unknown> | null;
  for (const name of filesUnder(folder)) if (name.endsWith('.json')) json(name);
  if (!has('tokenizer.json') || (has(SCORER_FILE) && !has(VALUE_WEIGHTS))) return false;
  if (!has(ADAPTER_CONFIG)) return has('config.json') && has(MODEL_WEIGHTS);
  const carries = json(ADAPTER_CONFIG)?.base_model_name_or_path === OWN_BASE;
  return has(ADAPTER_WEIGHTS) && (!carries || hasAllFiles(join(folder, OWN_BASE)));
}

/** Whether `folder` holds a saved model or adapter, with no file missing or damaged. Changes nothing. */
export function isIntact(folder: string): boolean {
  try {
    if (!hasAllFiles(folder)) return false;
    verifyTensorFiles(folder);
    return true;
  } catch (error) {
    if (error instanceof UserError || error instanceof SyntaxError || codeOf(error) === 'ENOENT') return false;
    throw error;
  }
}

/** Afterwards the cached stage in `folder` is intact or absent. It takes the lock under which stages are trained. */
export async function setAsideIfDamaged(folder: string, { reporter, signal }: Supervision): Promise<void> {
  const isDamaged = (): boolean => existsSync(folder) && !isIntact(folder);
  if (!isDamaged()) return;
  // Another run may train it again while this one waits.
  const setAside = (): void => {
    if (!isDamaged()) return;
    const aside = `${folder}.damaged`;
    rmSync(aside, { recursive: true, force: true });
    renameSync(folder, aside);
    reporter.warn(`A cached stage was damaged, and is trained again. It was moved to ${aside}.`);
  };
  await withLock(`${folder}.lock`, signal, () => Promise.resolve().then(setAside));
}
