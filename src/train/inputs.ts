// What each stage was given, as it goes on record, and holding a resumed run to it.
import { basename } from 'node:path';
import { sourcesOf } from '../data/spec.js';
import { settingsOf } from '../eval/run-bench.js';
import { placeAt } from '../recipe/origins.js';
import { isValidation, kindOf } from '../store/best.js';
import type { StageInputs } from '../store/inputs.js';
import type { Run } from '../store/runs.js';
import { atPlace, UserError } from '../util/errors.js';
import { hashPath } from '../util/hash.js';
import type { Supervision } from '../util/reporter.js';
import type { StagePlan } from './plan.js';
import { keepFinishedStages } from './stage-cache.js';

/** `files` are the user's code and schemas, and `parent` the stage that trains this one's model. */
export async function identifyInputs(
  { stage, task, source, outside, device, memory, benches }: Omit<StagePlan, 'inputs'>,
  files: readonly string[],
  parent?: StagePlan,
): Promise<StageInputs> {
  return {
    data: task.fingerprint,
    model: parent
      ? parent.inputs.model
      : await atPlace(placeAt(stage, ['model', 'source']), () => source.fingerprint()),
    code: Object.fromEntries(
      await Promise.all([
        ...files.map(async (file) => [file, await hashPath(file)] as const),
        ...[...outside].map(async ([name, model]) => [name, await model.fingerprint()] as const),
      ]),
    ),
    device: device.description,
    limits: memory.limits,
    validation: benches.filter(({ name }) => isValidation(name)).map((bench) => kindOf(bench.name, settingsOf(bench))),
  };
}

export const inputsOf = (plans: StagePlan[], finished?: ReadonlyMap<string, string>): Run['inputs'] =>
  Object.fromEntries(
    plans.map(({ stage: { name }, inputs }) => [
      name,
      finished?.has(name) ? { ...inputs, cached: basename(finished.get(name)!) } : inputs,
    ]),
  );

/** Holds a resumed run to what it began with, and gives its stages their recorded batch limits. */
export function reconcile(run: Run, plans: StagePlan[], force: boolean, { reporter }: Supervision): void {
  for (const { stage, inputs } of plans) {
    const { limits, shrunk } = run.inputs[stage.name]!;
    Object.assign(inputs, { limits, shrunk });
  }
  keepFinishedStages(plans, run);
  const changes: string[] = [];
  for (const { stage, inputs } of plans) {
    const before = run.inputs[stage.name]!;
    if (inputs.data !== before.data)
      changes.push(
        `the data in ${sourcesOf(stage.dataset)
          .map(({ source }) => source)
          .join(' or ')}`,
      );
    if (inputs.model !== before.model) changes.push(`the starting model of the stage ${stage.name}`);
    changes.push(...Object.keys(inputs.code).filter((file) => inputs.code[file] !== before.code[file]));
    if (inputs.device !== before.device) {
      reporter.warn(
        `The stage ${stage.name} began on ${before.device}, and goes on on ${inputs.device}: results will differ by rounding.`,
      );
    }
  }
  if (changes.length > 0 && !force) {
    throw new UserError(
      `changed since "${run.name}" began: ${[...new Set(changes)].join(', ')}. Put it back, or go on regardless with --force.`,
    );
  }
}
