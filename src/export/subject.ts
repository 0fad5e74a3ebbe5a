// What is exported: a model of a run, or any model or adapter.
import { basename } from 'node:path';
import type { ModelSource } from '../checkpoint/source.js';
import { openLocation, openModel } from '../eval/named-models.js';
import { readResults } from '../eval/results.js';
import { chooseRun } from '../report/choose.js';
import { bestStep } from '../store/best.js';
import { listCheckpoints, savedWeightsSha256 } from '../store/checkpoints.js';
import { readEvaluations } from '../store/evaluations.js';
import type { Evaluation } from '../store/evaluations.js';
import { locateModel, modelAt, parentOf, resolveModel, rootOf, splitName } from '../store/model-names.js';
import type { Location, NamedModel, RunModel } from '../store/model-names.js';
import { withStore } from '../store/store.js';
import type { Store, StoreOptions } from '../store/store.js';
import { unlessRefused, UserError } from '../util/errors.js';
import type { Supervision } from '../util/reporter.js';
import { weightsSha256 } from './checks.js';

export interface SubjectOptions extends StoreOptions {
  /** A Hugging Face id, a folder, `run`, `run@40`, `run@best` or `run@<stage>`. By default, the latest run. */
  subject?: string;
  /** By default, that of the run's latest checkpoint. */
  step?: number;
}

export interface Training extends RunModel {
  evaluations: (Evaluation & { step: number })[];
  /** A step that did better on validation, and whose weights were kept. */
  better?: number;
  /** The hub id or the folder that it descends from, through any other runs. */
  ancestor?: string;
  /** The model that the run was given. Undefined for one that was new from a shape. */
  openStart(): Promise<ModelSource | undefined>;
}

export interface Subject {
  name: string;
  source: ModelSource;
  training?: Training;
}

function chooseModel(store: Store, { subject, step }: SubjectOptions): NamedModel {
  if (subject === undefined) return modelAt(store, chooseRun(store), step);
  const named = resolveModel(store, subject);
  if (step === undefined) return named;
  if (!named.run) throw new UserError(`--step needs a run, but ${named.source} is a model.`);
  if (splitName(store, subject).at !== undefined && named.step !== step)
    throw new UserError(`${subject} and --step ${step} disagree.`);
  return modelAt(store, named.run, step);
}

function betterStep(store: Store, { run, step }: RunModel): number | undefined {
  if (step === undefined) return undefined;
  // The earliest wins a tie, so this step is put before all.
  const ranked = (one: number): number => (one === step ? -1 : one);
  const evaluations = readEvaluations(store, run).map((one) => ({ ...one, step: ranked(one.step) }));
  const steps = [-1, ...listCheckpoints(run.folder).map((checkpoint) => checkpoint.step)];
  const best = bestStep(evaluations, steps, run.inputs[run.recipe.name]?.validation);
  return best === -1 ? undefined : best;
}

const firstModelOf = ({ recipe }: RunModel['run']) => rootOf(recipe, recipe.stages).model;

function ancestorOf(store: Store, { run }: RunModel): string | undefined {
  const parent = parentOf(store, run);
  return parent ? ancestorOf(store, parent) : firstModelOf(run).source;
}

function startOf(store: Store, { run }: RunModel): Location | undefined {
  const parent = parentOf(store, run);
  if (parent) return locateModel(store, parent);
  return firstModelOf(run).shape ? undefined : { spec: firstModelOf(run) };
}

async function trainingOf(store: Store, named: RunModel, supervision: Supervision): Promise<Training> {
  // The export needs nothing of the runs before it, which may not be in this store.
  const ifKnown = <T>(find: (store: Store, named: RunModel) => T) =>
    Promise.resolve()
      .then(() => find(store, named))
      .catch(unlessRefused);
  const start = await ifKnown(startOf);
  return {
    ...named,
    evaluations: await readResults(store, named.run),
    better: betterStep(store, named),
    ancestor: ((await ifKnown((...given) => [ancestorOf(...given)])) ?? [firstModelOf(named.run).source])[0],
    openStart: async () => start && openLocation(start, supervision),
  };
}

export function openSubject(options: SubjectOptions, supervision: Supervision): Promise<Subject> {
  const { reporter } = supervision;
  return withStore(options, 'read', async (store) => {
    const named = chooseModel(store, options);
    const source = await openModel(store, named, supervision);
    if (!named.run) return { name: basename(named.source), source };
    const { run, step, checkpoint } = named;
    if (options.subject === undefined) reporter.info(`Exporting the latest run, ${run.name}.`);
    if (run.status !== 'finished' && checkpoint)
      reporter.warn(`${run.name} has not finished (${run.status}): this is step ${step} of ${run.recipe.train.steps}.`);
    const training = await trainingOf(store, named, supervision);
    const { better } = training;
    if (better !== undefined) {
      const what = better === 0 ? 'step 0, before the last stage trained,' : `step ${better}`;
      reporter.warn(`On validation, ${what} is better than step ${step}. To export it, name ${run.name}@best.`);
    }
    return { name: run.name, source, training };
  });
}

/** Returns their hash. An adapter's base lies outside its checkpoint, so it may have changed since. */
export async function verifyWeights({ source, training }: Subject, signal?: AbortSignal): Promise<string> {
  const found = await weightsSha256(source, signal);
  if (!training?.checkpoint || found === savedWeightsSha256(training.checkpoint)) return found;
  const remedy = source.adapter ? ` If ${source.adapter.base.origin!.name} has changed, put it back.` : '';
  throw new UserError(`its weights are not the ones that were saved.${remedy}`, { file: training.checkpoint.folder });
}
