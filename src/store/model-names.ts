// What a model's name means, in commands and in recipes: a Hugging Face id, a folder, `run`, `run@40`, `run@0`,
// `run@best` or `run@<stage>`.
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { ModelSource } from '../checkpoint/source.js';
import type { ModelSpec } from '../model/spec.js';
import { stagesOf } from '../recipe/schema.js';
import type { Stage } from '../recipe/schema.js';
import { UserError } from '../util/errors.js';
import { cachePath } from '../util/paths.js';
import { suggest } from '../util/suggest.js';
import { bestStep } from './best.js';
import { listCheckpoints } from './checkpoints.js';
import type { Checkpoint } from './checkpoints.js';
import { readEvaluations } from './evaluations.js';
import { findSubject } from './groups.js';
import { findRun, requireRun } from './runs.js';
import type { Run } from './runs.js';
import type { Store } from './store.js';

/** A model of a run. Its weights may be gone: `locateModel` says so. */
export interface RunModel {
  run: Run;
  /** Of the last stage, with 0 for the model that it began from. Absent for any other earlier stage. */
  step?: number;
  /** The stage that made it, which has its data and its prompt. For step 0, the last, unless a stage was named. */
  stage: Stage;
  checkpoint?: Checkpoint;
}

/** `source` is a Hugging Face id or an absolute folder. */
export type NamedModel = RunModel | { run?: undefined; source: string };

export type OpenedModel = ModelSource & { named?: NamedModel };

/** Parts a run or a group from what follows its `@`. A name that itself has one is taken whole. */
export function splitName(store: Store, name: string): { subject: string; at?: string } {
  const [, subject, at] = /^([^/]+)@([^@/]+)$/.exec(name) ?? [];
  return subject === undefined || findSubject(store, name) ? { subject: name } : { subject, at };
}

export const runNamedIn = (store: Store, name: string): Run | undefined =>
  findRun(store, splitName(store, name).subject);

/** On validation, among the start and the steps that have checkpoints. */
export function bestStepOf(store: Store, run: Run): number | undefined {
  const steps = [0, ...listCheckpoints(run.folder).map(({ step }) => step)];
  return bestStep(readEvaluations(store, run), steps, run.inputs[run.recipe.name]?.validation);
}

const resumeAdvice = ({ name, status }: Run): string =>
  status === 'interrupted' || status === 'failed' ? ` Continue it with: rlr resume ${name}` : '';

/** `at` is what follows the `@`. Without it, the latest checkpoint is meant. */
export function modelAt(store: Store, run: Run, at: string | number = run.recipe.name): RunModel {
  const { recipe } = run;
  const checkpoints = listCheckpoints(run.folder);
  const atStep = (step: number): RunModel => ({
    run,
    step,
    stage: recipe,
    checkpoint: checkpoints.find((one) => one.step === step),
  });
  if (at === recipe.name) {
    if (checkpoints.length === 0) throw new UserError(`the run "${run.name}" has no checkpoint.${resumeAdvice(run)}`);
    return atStep(checkpoints.at(-1)!.step);
  }
  if (/^\d+$/.test(String(at))) return atStep(Number(at));
  const stage = recipe.stages.find(({ name }) => name === at);
  if (stage) return { run, stage, step: at === recipe.model.source ? 0 : undefined };
  const names = ['best', ...stagesOf(recipe).map(({ name }) => name)];
  if (at !== 'best') {
    throw new UserError(
      `the run "${run.name}" has no stage "${at}". After the @ comes a step, or one of: ${names.join(', ')}.${suggest(String(at), names)}`,
    );
  }
  const best = bestStepOf(store, run);
  if (best !== undefined) return atStep(best);
  throw new UserError(
    `the run "${run.name}" has no best step, since it was not evaluated on validation data as it trained. ` +
      `Name a step, as ${run.name}@<step>.`,
  );
}

/** `pinned` is a stored run's: it goes on with the steps that its names meant when it began. */
export function resolveModel(store: Store, name: string, pinned: Run['pinned'] = {}): NamedModel {
  const { subject, at } = splitName(store, name);
  if (!findRun(store, subject)) {
    if (existsSync(name)) return { source: resolve(name) };
    // A bare word is far more likely a misspelt run than one of the hub's few ids without an owner.
    if (name.includes('/')) return { source: name };
    const members = findSubject(store, subject)?.runs.map((run) => run.name);
    if (members) throw new UserError(`"${subject}" is a group. Name one of its runs: ${members.join(', ')}.`);
  }
  const run = requireRun(store, subject);
  const moves = !/^\d+$/.test(at ?? '') && !run.recipe.stages.some((stage) => stage.name === at);
  const before = moves && Object.hasOwn(pinned, name) ? modelAt(store, run, pinned[name]) : undefined;
  return before && (before.checkpoint || before.step === 0) ? before : modelAt(store, run, at);
}

/** By default, of the stage that the run's last began from. Undefined where it is no longer in the cache. */
export function stageFolder({ recipe, inputs }: Run, stage = recipe.model.source!): string | undefined {
  const key = Object.hasOwn(inputs, stage) ? inputs[stage]!.cached : undefined;
  return key !== undefined && existsSync(cachePath('stages', key)) ? cachePath('stages', key) : undefined;
}

const startsFromStage = ({ recipe }: Run): boolean => recipe.stages.some(({ name }) => name === recipe.model.source);

/** False where it was an earlier stage that is no longer in the cache. */
export const hasStartingModel = (run: Run): boolean => !startsFromStage(run) || stageFolder(run) !== undefined;

/** The first stage of the chain that a stage's model comes down. `earlier` are the stages before it. */
export const rootOf = (stage: Stage, earlier: readonly Stage[]): Stage =>
  earlier.reduceRight((child, one) => (child.model.source === one.name ? one : child), stage);

/** The name of the run that a recipe's `model` may mean. A stored hub id has its commit, and a folder is absolute. */
export const runNameOf = ({ source, revision }: ModelSpec): string | undefined =>
  revision === undefined && !source?.includes('/') ? source : undefined;

/** The model of another run that this one's descends from, if its recipe names one. */
export function parentOf(store: Store, run: Run): RunModel | undefined {
  const name = runNameOf(rootOf(run.recipe, run.recipe.stages).model);
  const named = name === undefined ? undefined : resolveModel(store, name, run.pinned);
  return named?.run && named;
}

/** What to open. */
export interface Location {
  spec: ModelSpec;
  /** Decides the weights of a model that is new from a shape. */
  seed?: number;
  /** Of a cached stage: a folder of its project. */
  near?: string;
  /** Of a model that a run began from: that run, which has its fingerprint. */
  begunBy?: Run;
}

export function locateModel(store: Store, named: NamedModel): Location {
  if (!named.run) return { spec: { source: named.source, chat: true } };
  const { run, step, stage, checkpoint } = named;
  const { chat } = stage.model;
  if (checkpoint) return { spec: { source: checkpoint.folder, chat } };
  if (step) {
    const kept = listCheckpoints(run.folder).map((one) => one.step);
    const choice = ` Choose from the steps ${kept.join(', ')}; train.keep_checkpoints sets how many are kept.`;
    throw new UserError(
      `the run "${run.name}" has no checkpoint at step ${step}.${kept.length > 0 ? choice : resumeAdvice(run)}`,
    );
  }
  if (step === undefined || startsFromStage(run)) {
    const name = step === undefined ? stage.name : run.recipe.model.source;
    const source = stageFolder(run, name);
    if (source) return { spec: { source, chat }, near: run.folder };
    const state = run.inputs[name!]!.cached ? 'is no longer in the cache.' : `has not finished.${resumeAdvice(run)}`;
    throw new UserError(`the stage ${name} of "${run.name}" ${state}`);
  }
  const parent = parentOf(store, run);
  const start = parent ? locateModel(store, parent) : { spec: run.recipe.model, seed: run.recipe.seed };
  return { ...start, spec: { ...start.spec, chat }, begunBy: run };
}

/** `run@step`, or `run@stage` where it has no step. */
export const labelOf = (named: NamedModel): string =>
  named.run ? `${named.run.name}@${named.step ?? named.stage.name}` : named.source;
