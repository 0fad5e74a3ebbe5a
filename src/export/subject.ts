// What is exported: a run's checkpoint, or any model or adapter.
import { existsSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { openFolder, openModelSource } from '../checkpoint/source.js';
import type { ModelSource } from '../checkpoint/source.js';
import { readResults } from '../eval/results.js';
import type { ModelSpec } from '../model/spec.js';
import { stagesOf } from '../recipe/schema.js';
import type { Recipe } from '../recipe/schema.js';
import { chooseRun } from '../report/choose.js';
import { listCheckpoints, savedWeightsSha256 } from '../store/checkpoints.js';
import type { Checkpoint } from '../store/checkpoints.js';
import type { Evaluation } from '../store/evaluations.js';
import { findRun } from '../store/runs.js';
import type { Run } from '../store/runs.js';
import { withStore } from '../store/store.js';
import type { StoreOptions } from '../store/store.js';
import { UserError } from '../util/errors.js';
import type { Supervision } from '../util/reporter.js';
import { weightsSha256 } from './checks.js';

export interface SubjectOptions extends StoreOptions {
  /** A run, `run@step`, a Hugging Face id or a folder. By default, the latest run. */
  subject?: string;
  /** By default, that of the run's latest checkpoint. */
  step?: number;
}

export interface Training {
  run: Run;
  checkpoint: Checkpoint;
  evaluations: (Evaluation & { step: number })[];
}

export interface Subject {
  name: string;
  source: ModelSource;
  training?: Training;
}

function chooseCheckpoint(run: Run, step: number | undefined): Checkpoint {
  const kept = listCheckpoints(run.folder);
  const checkpoint = kept.findLast((one) => step === undefined || one.step === step);
  if (checkpoint) return checkpoint;
  if (kept.length > 0) {
    throw new UserError(
      `the run "${run.name}" has no checkpoint at step ${step}. Choose from the steps ` +
        `${kept.map((one) => one.step).join(', ')}; train.keep_checkpoints sets how many are kept.`,
    );
  }
  const stopped = run.status === 'interrupted' || run.status === 'failed';
  throw new UserError(
    `the run "${run.name}" has no checkpoint.${stopped ? ` Continue it with: rlr resume ${run.name}` : ''}`,
  );
}

/** Undefined where the subject is a model. */
function findTraining(options: SubjectOptions): Promise<Training | undefined> {
  return withStore(options, 'read', async (store) => {
    const { subject = '' } = options;
    const [, name = options.subject, suffix] = (findRun(store, subject) ? null : /^(.+)@(\d+)$/s.exec(subject)) ?? [];
    if (!findRun(store, name ?? '') && (subject.includes('/') || existsSync(subject))) return undefined;
    const step = suffix === undefined ? options.step : Number(suffix);
    if (step !== (options.step ?? step)) throw new UserError(`${subject} and --step ${options.step} disagree.`);
    const run = chooseRun(store, name);
    return { run, checkpoint: chooseCheckpoint(run, step), evaluations: await readResults(store, run) };
  });
}

export async function openSubject(options: SubjectOptions, supervision: Supervision): Promise<Subject> {
  const training = await findTraining(options);
  if (!training) {
    const model = existsSync(options.subject!) ? resolve(options.subject!) : options.subject!;
    if (options.step !== undefined) throw new UserError(`--step needs a run, but ${model} is a model.`);
    return { name: basename(model), source: await openModelSource({ source: model, chat: true }, 0, supervision) };
  }
  const { run, checkpoint } = training;
  if (options.subject === undefined) supervision.reporter.info(`Exporting the latest run, ${run.name}.`);
  if (run.status !== 'finished') {
    const progress = `step ${checkpoint.step} of ${run.recipe.train.steps}`;
    supervision.reporter.warn(`${run.name} has not finished (${run.status}): this is ${progress}.`);
  }
  return { name: run.name, source: await openFolder(checkpoint.folder, run.recipe.model.chat, supervision), training };
}

/** Returns their hash. An adapter's base lies outside its checkpoint, so it may have changed since. */
export async function verifyWeights({ source, training }: Subject, signal?: AbortSignal): Promise<string> {
  const found = await weightsSha256(source, signal);
  if (!training || found === savedWeightsSha256(training.checkpoint)) return found;
  const remedy = source.adapter ? ` If ${source.adapter.base.origin!.name} has changed, put it back.` : '';
  throw new UserError(`its weights are not the ones that were saved.${remedy}`, { file: training.checkpoint.folder });
}

/** The model of the first stage that the last one descends from. */
export function startingModelOf(recipe: Recipe): ModelSpec {
  return stagesOf(recipe)
    .slice(0, -1)
    .reduceRight((model, stage) => (model.source === stage.name ? stage.model : model), recipe.model);
}
