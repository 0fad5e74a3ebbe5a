// The sides of a comparison: which runs, at which step, and what is amiss with them.
import { existsSync } from 'node:fs';
import { differencesBesidesSeed } from '../../recipe/differences.js';
import { stagesOf } from '../../recipe/schema.js';
import { listCheckpoints } from '../../store/checkpoints.js';
import type { Checkpoint } from '../../store/checkpoints.js';
import { readEvaluations } from '../../store/evaluations.js';
import type { Evaluation } from '../../store/evaluations.js';
import { findSubject, resolveSubject } from '../../store/groups.js';
import { changedInputs } from '../../store/inputs.js';
import { hasStartingModel, modelAt, resolveModel, splitName } from '../../store/model-names.js';
import type { NamedModel } from '../../store/model-names.js';
import type { Run } from '../../store/runs.js';
import { lastStep } from '../../store/steps.js';
import type { Store } from '../../store/store.js';
import { groupBy } from '../../util/collections.js';
import { UserError } from '../../util/errors.js';

/** A run at one step. */
export interface Member {
  run: Run;
  step: number;
  /** The run's name, with `@step` if a step was asked for. */
  label: string;
  /** Without any, only the stored evaluations can be used. */
  weights: Checkpoint | 'start' | undefined;
  /** Of this step's weights, the most recently asked for last. */
  evaluations: Evaluation[];
}

export interface Side {
  name: string;
  /** The run or the group: `name` without its step. */
  subject: string;
  members: Member[];
  /** In place of members: a model that is no step of a run. */
  model?: NamedModel;
}

export type Warn = (message: string) => void;

const namesOf = (members: readonly Member[]): string => members.map(({ run }) => run.name).join(', ');
const resumeAdvice = ({ name, status }: Run): string =>
  status === 'running' ? '' : ` Continue it with: rlr resume ${name}`;

function memberAtStep(store: Store, run: Run, step: number): Member {
  const [checkpoints, stored] = [listCheckpoints(run.folder), readEvaluations(store, run)];
  const weights =
    step === 0 && hasStartingModel(run) ? 'start' : checkpoints.find((candidate) => candidate.step === step);
  const evaluations = stored.filter((evaluation) => evaluation.step === step);
  if (weights || evaluations.length > 0) return { run, step, label: `${run.name}@${step}`, weights, evaluations };
  const steps = [...new Set([...checkpoints, ...stored].map((found) => found.step))].sort((a, b) => a - b);
  const choices = steps.length > 0 ? ` Choose from the steps ${steps.join(', ')}.` : '';
  throw new UserError(`the run "${run.name}" has no evaluation or checkpoint at step ${step}.${choices}`);
}

/** Undefined for a run that has saved nothing yet. */
function latestMember(store: Store, run: Run): Member | undefined {
  // The checkpoints of a finished run may have been deleted to save space.
  const finalStep = run.status === 'finished' ? lastStep(store, run) : undefined;
  const step = finalStep ?? listCheckpoints(run.folder).at(-1)?.step;
  return step === undefined ? undefined : { ...memberAtStep(store, run, step), label: run.name };
}

function latestMembers(store: Store, name: string, runs: readonly Run[], warn: Warn): Member[] {
  const members = runs.flatMap((run) => latestMember(store, run) ?? []);
  if (members.length === 0) throw new UserError(`"${name}" has no checkpoint yet.${resumeAdvice(runs[0]!)}`);
  for (const run of runs.filter(({ status }) => status !== 'finished')) {
    const step = members.find((member) => member.run === run)?.step;
    const fate =
      step === undefined
        ? 'has no checkpoint, and is left out'
        : `is compared at step ${step} of ${run.recipe.train.steps}`;
    warn(`${run.name} has not finished (${run.status}): it ${fate}.${resumeAdvice(run)}`);
  }
  return members;
}

/** Of runs with one recipe: a file may have been edited between two runs that name it. */
export const readOtherContents = ([first, ...others]: readonly Run[]): boolean =>
  others.some(({ recipe, inputs }) => changedInputs(stagesOf(recipe), first!.inputs, inputs).length > 0);

function checkGroup(name: string, members: readonly Member[], warn: Warn): void {
  const paths = differencesBesidesSeed(members.map(({ run }) => run.recipe)).map(({ path }) => path);
  if (paths.length > 0 || readOtherContents(members.map(({ run }) => run))) {
    const what = paths.join(', ') || 'the contents of their data or code';
    warn(`The runs of ${name} differ in more than the seed (${what}), and are treated as one method all the same.`);
  }
  for (const [seed, same] of groupBy(members, ({ run }) => run.recipe.seed)) {
    if (same.length > 1)
      warn(`The seed ${seed} is repeated in ${name} (${namesOf(same)}). Exact repeats of a run count once.`);
  }
}

function withoutRepeats(members: readonly Member[]): Member[] {
  const repeats = groupBy(members, ({ run, step }) => [run.recipe.seed, run.weightsSha256, step].join());
  return [...repeats.values()].map(([first]) => first!);
}

/** `name` is any name of a model, in which a group may stand for a run. */
export function openSide(store: Store, name: string, warn: Warn): Side {
  const { subject, at } = splitName(store, name);
  if (!findSubject(store, subject) && (name.includes('/') || existsSync(name)))
    return { name, subject: name, members: [], model: resolveModel(store, name) };
  const { runs } = resolveSubject(store, subject);
  const models = at === undefined ? undefined : runs.map((run) => modelAt(store, run, at));
  // A group's seeds share their earlier stages.
  if (models && models[0]!.step === undefined) return { name, subject, members: [], model: models[0] };
  const members =
    models?.map(({ run, step }) => memberAtStep(store, run, step!)) ?? latestMembers(store, name, runs, warn);
  checkGroup(subject, members, warn);
  return { name, subject, members: withoutRepeats(members) };
}

export const seedsOf = ({ members }: Side): number[] => [...new Set(members.map(({ run }) => run.recipe.seed))];
