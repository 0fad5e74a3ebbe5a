// Finished earlier stages, kept under a hash of everything that decides their weights.
import { existsSync, renameSync } from 'node:fs';
import { basename, isAbsolute, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { setAsideIfDamaged } from '../checkpoint/damage.js';
import { withoutPaths } from '../inputs/named.js';
import { isShared } from '../policy/passes.js';
import { changedTraining } from '../store/inputs.js';
import type { Run } from '../store/runs.js';
import { Interrupted } from '../util/errors.js';
import { DEFAULT_HEAD_ELEMENTS } from '../inference/limits.js';
import { canonicalJson, hashValue } from '../util/hash.js';
import { tryLock } from '../util/lock.js';
import { cachePath } from '../util/paths.js';
import type { Supervision } from '../util/reporter.js';
import { VERSION } from '../util/version.js';
import type { StagePlan } from './stage-plan.js';

const POLL_MS = 250;
export const WAITING_FOR_STAGE = 'Waiting for another run that is training the stage';

/** `keys` are those of the stages before it. A change here strands the stages of runs that are resumed. */
function keyOf({ stage, inputs, lora }: StagePlan, keys: ReadonlyMap<string, string>, version: string): string {
  // Names, paths and saving habits decide nothing; the hashes in `inputs` stand for the data and the model.
  const train = {
    ...stage.train,
    checkpoint_every: null,
    keep_checkpoints: null,
    keep_optimizers: undefined,
    memory: null,
  };
  const decisions = { ...stage, name: null, eval: null, dataset: null, model: stage.model.chat, train };
  const settings = canonicalJson(inputs.files ? withoutPaths(decisions, inputs.files) : decisions);
  const named = [...keys].filter(([name]) => stage.model.source === name || settings.includes(JSON.stringify(name)));
  const { microBatch, largestMicroBatch, headElements = DEFAULT_HEAD_ELEMENTS } = inputs.limits;
  // A limit that no batch reaches splits nothing, whatever memory it came from.
  const split = [microBatch, Math.min(largestMicroBatch, 64 * microBatch)];
  if (headElements !== DEFAULT_HEAD_ELEMENTS) split.push(headElements);
  const { source } = stage.model;
  const decisive = [
    version,
    settings,
    named.map(([, key]) => key),
    inputs.data,
    inputs.model,
    inputs.code,
    inputs.device,
    split,
    ...(inputs.files ? [inputs.files, inputs.unshared] : []),
    ...(inputs.context ? [inputs.context] : []),
    // A saved adapter finds its base by this name, so the same weights under another will not do.
    ...(lora && !keys.has(source!) ? [inputs.files && isAbsolute(source!) ? basename(source!) : source] : []),
  ];
  return hashValue(decisive).slice(0, 32);
}

/** The cache folder of each stage but the last, by name. */
export function cacheFolders(plans: readonly StagePlan[], run?: Run): Map<string, string> {
  if (run) recallKeys(plans, run);
  const keys = new Map<string, string>();
  for (const plan of plans.slice(0, -1)) keys.set(plan.stage.name, plan.inputs.cached ?? keyOf(plan, keys, VERSION));
  return new Map([...keys].map(([name, key]) => [name, cachePath('stages', key)]));
}

/** Up to the first whose inputs have changed, a run's finished stages keep their keys, whichever version made those. */
function recallKeys(plans: readonly StagePlan[], run: Run): void {
  const now = Object.fromEntries(plans.map(({ stage, inputs }) => [stage.name, inputs]));
  const keys = new Map<string, string>();
  for (const [at, stage] of run.recipe.stages.entries()) {
    if (changedTraining(stage, run.inputs, now).length > 0) return;
    const [plan, inputs] = [plans[at]!, run.inputs[stage.name]!];
    const key = inputs.cached ?? keyOf({ ...plan, stage, inputs }, keys, String(run.environment.rlr));
    keys.set(stage.name, key);
    if (existsSync(cachePath('stages', key))) plan.inputs.cached = key;
  }
}

/**
 * A sum over several ranks rounds differently, so what they train is recorded and cached apart. They still use a stage
 * that one process has trained, and so begin from the very weights that its runs do.
 */
export function noteRanks(plans: readonly StagePlan[]): void {
  for (const { stage, device, inputs } of plans) {
    if (!isShared(device)) continue;
    const folder = cacheFolders(plans).get(stage.name);
    if (folder === undefined || !existsSync(folder)) inputs.device += ` (${device.ranks} ranks)`;
  }
}

const withoutRanks = (device: string): string => device.replace(/ \(\d+ ranks\)$/, '');

/** Named by the cache key, so that a stage whose inputs changed starts over instead of entering the cache mixed. */
export const checkpointsFor = (run: Run, folder: string): string => join(run.folder, 'stages', basename(folder));

/** A resumed run keeps the stages that it finished, on whichever device, and one under way, on however many ranks. */
export function keepFinishedStages(plans: readonly StagePlan[], run: Run): void {
  for (const { stage, inputs } of plans.slice(0, -1)) {
    const [now, before] = [inputs.device, run.inputs[stage.name]!.device];
    const folder = (): string => cacheFolders(plans, run).get(stage.name)!;
    inputs.device = before;
    const begun = checkpointsFor(run, folder());
    const goesOn = existsSync(begun) && withoutRanks(before) === withoutRanks(now);
    if (existsSync(folder()) || (goesOn && before !== withoutRanks(before))) continue;
    inputs.device = now;
    if (goesOn && !existsSync(checkpointsFor(run, folder()))) renameSync(begun, checkpointsFor(run, folder()));
  }
}

/** Calls `produce` unless the folder is there and intact. Runs that want the same stage at once wait for the first. */
export async function ensureCached(
  folder: string,
  stage: string,
  { reporter, signal }: Supervision,
  produce: () => Promise<void>,
): Promise<void> {
  await setAsideIfDamaged(folder, { reporter, signal });
  for (let attempt = 0; !existsSync(folder); attempt++) {
    const lock = tryLock(`${folder}.lock`);
    if (lock) {
      try {
        if (!existsSync(folder)) return await produce();
      } finally {
        lock.release();
      }
    } else {
      if (attempt === 0) reporter.info(`${WAITING_FOR_STAGE} ${stage}.`);
      await sleep(POLL_MS);
      if (signal?.aborted) throw new Interrupted();
    }
  }
  reporter.info(`The stage ${stage} is cached.`);
}
