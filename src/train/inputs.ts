// What each stage was given, as it goes on record, and holding a resumed run to it.
import { randomUUID } from 'node:crypto';
import { basename } from 'node:path';
import type { ModelSource } from '../checkpoint/source.js';
import { mapFilesOf, mapsOf } from '../data/map-files.js';
import { problemFilesOf } from '../eval/outdated.js';
import { settingsOf } from '../eval/run-bench.js';
import { longRopeOf } from '../families/rope.js';
import { stampOf } from '../inputs/content.js';
import { asksUnknownServer, identifyFiles, stringsOf } from '../inputs/named.js';
import { placeAt } from '../recipe/origins.js';
import { isValidation, kindOf } from '../store/best.js';
import { changedInputs } from '../store/inputs.js';
import type { StageInputs } from '../store/inputs.js';
import type { Run } from '../store/runs.js';
import { atPlace, UserError } from '../util/errors.js';
import type { Supervision } from '../util/reporter.js';
import { splitExport } from '../util/user-module.js';
import type { StagePlan } from './stage-plan.js';
import { keepFinishedStages } from './stage-cache.js';

/** `files` are the user's code and schemas, and `parent` the stage that trains this one's model. */
export async function identifyInputs(
  { stage, task, source, outside, device, memory, benches }: Omit<StagePlan, 'inputs'>,
  files: readonly string[],
  fingerprint: (model: ModelSource) => Promise<string>,
  parent?: StagePlan,
): Promise<StageInputs> {
  const parts = { ...stage, dataset: null, eval: null, model: null };
  const models = new Map(
    await Promise.all([...outside].map(async ([name, model]) => [name, await fingerprint(model)] as const)),
  );
  const maps = Object.fromEntries(mapsOf(stage.dataset));
  const mapFiles = Object.values(maps).map((map) => splitExport(map).file);
  const named = await identifyFiles({ ...parts, ...maps }, [...files, ...mapFiles], models);
  const paths = [...stringsOf(parts)].flatMap(([key, text]) => (Object.hasOwn(named, key) ? text : []));
  return {
    data: task.fingerprint,
    model: parent ? parent.inputs.model : await atPlace(placeAt(stage, ['model', 'source']), () => fingerprint(source)),
    code: Object.fromEntries([...models].filter(([name]) => !paths.includes(name))),
    files: named,
    benches: benches.map((bench) => settingsOf(bench).problems_sha256),
    stamp: stampOf([...problemFilesOf(stage), ...mapFilesOf(stage.dataset, named)]),
    ...(asksUnknownServer(parts) && { unshared: randomUUID() }),
    ...(longRopeOf(source.config) && { context: source.config.contextLength }),
    device: device.description,
    limits: memory.limits,
    validation: benches.filter(({ name }) => isValidation(name)).map((bench) => kindOf(bench.name, settingsOf(bench))),
  };
}

const changesSince = (before: Run['inputs'], plans: StagePlan[]): string =>
  changedInputs(
    plans.map(({ stage }) => stage),
    before,
    inputsOf(plans),
  ).join(', ');

export const inputsOf = (plans: StagePlan[], finished?: ReadonlyMap<string, string>): Run['inputs'] =>
  Object.fromEntries(
    plans.map(({ stage: { name }, inputs }) => [
      name,
      finished?.has(name) ? { ...inputs, cached: basename(finished.get(name)!) } : inputs,
    ]),
  );

export function requireInputs(plans: StagePlan[], expected: Run['inputs']): void {
  const changes = changesSince(expected, plans);
  if (changes) throw new UserError(`changed since the sweep began: ${changes}.`);
}

/** Holds a resumed run to what it began with, and gives its stages their recorded batch limits. */
export function reconcile(run: Run, plans: StagePlan[], force: boolean, { reporter }: Supervision): void {
  for (const { stage, inputs } of plans) {
    const { limits, shrunk, unshared = inputs.unshared } = run.inputs[stage.name]!;
    Object.assign(inputs, { limits, shrunk, unshared });
  }
  keepFinishedStages(plans, run);
  for (const { stage, inputs } of plans) {
    const before = run.inputs[stage.name]!;
    if (inputs.device !== before.device) {
      reporter.warn(
        `The stage ${stage.name} began on ${before.device}, and goes on on ${inputs.device}: results will differ by rounding.`,
      );
    }
  }
  const changes = changesSince(run.inputs, plans);
  if (changes && !force) {
    throw new UserError(
      `changed since "${run.name}" began: ${changes}. Put it back, or go on regardless with --force.`,
    );
  }
}
