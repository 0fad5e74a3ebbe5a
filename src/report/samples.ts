// `rlr samples`: the stored completions of a run or a model that meet a condition.
import { basename, resolve } from 'node:path';
import { nameToOpen } from '../eval/benches.js';
import { benchAsItWas } from '../eval/outdated.js';
import { stagesOf } from '../recipe/schema.js';
import { isOwn, readEvaluations } from '../store/evaluations.js';
import { findModelEvaluations } from '../store/model-evaluations.js';
import type { ModelEvaluation } from '../store/model-evaluations.js';
import { labelOf, modelAt, resolveModel, splitName } from '../store/model-names.js';
import { findRun } from '../store/runs.js';
import type { Run } from '../store/runs.js';
import { withStore } from '../store/store.js';
import type { Store } from '../store/store.js';
import { UserError } from '../util/errors.js';
import { suggest } from '../util/suggest.js';
import { chooseRun } from './choose.js';
import type { SamplesOptions, SamplesResult } from './sample.js';
import { searchEvaluation } from './search-evaluation.js';
import { searchRollouts } from './search-rollouts.js';

const DEFAULT_LIMIT = 10;

type Result = ModelEvaluation & { step: number; trial?: true };

/** The latest on `bench`, or on any. Unless one is asked for, a trial is taken only where there is nothing else. */
function chooseEvaluation(all: readonly Result[], name: string, { bench, step, trial }: SamplesOptions): Result {
  const named = all.filter(({ summary }) => bench === undefined || [bench, resolve(bench)].includes(summary.bench));
  const isMeant = ({ summary, dataset }: Result): boolean =>
    basename(summary.bench) === bench || (dataset !== undefined && nameToOpen(summary.bench, dataset) === bench);
  const own = (named.length > 0 ? named : all.filter(isMeant)).filter((one) => !trial || one.trial);
  const where = bench === undefined ? '' : ` on "${bench}"`;
  if (own.length === 0) {
    const others = bench && !trial ? suggest(bench, [...new Set(all.map(({ summary }) => summary.bench))]) : '';
    throw new UserError(`${name} has no ${trial ? 'trial' : 'evaluation'}${where}.${others} \`rlr eval\` makes one.`);
  }
  const atStep = own.filter((evaluation) => step === undefined || evaluation.step === step);
  const chosen = atStep.findLast(isOwn) ?? atStep.at(-1);
  if (chosen) return chosen;
  const steps = [...new Set(own.map((evaluation) => evaluation.step))].join(', ');
  throw new UserError(`${name} was evaluated${where} at steps ${steps}, and not at step ${step}.`);
}

/** What follows a name's `@` stands for `step` or `stage`. Without a run, `source` is a hub id or a folder. */
function understand(
  store: Store,
  options: SamplesOptions,
): Omit<SamplesOptions, 'run'> & { run?: Run; source?: string } {
  const { run: name, ...rest } = options;
  if (name === undefined) return { ...rest, run: chooseRun(store) };
  const { subject, at } = splitName(store, name);
  const run = findRun(store, subject);
  if (!run) return { ...rest, source: labelOf(resolveModel(store, name)) };
  if (at === undefined) return { ...rest, run };
  const stage = stagesOf(run.recipe).find((one) => one.name === at);
  // The stage that the last began from was evaluated as its step 0.
  const isStart = at === run.recipe.model.source && (rest.bench !== undefined || stage?.type !== 'rl');
  const key = stage && !isStart ? 'stage' : 'step';
  if (rest[key] !== undefined) throw new UserError(`"${name}" names its ${key}, so it cannot go with --${key}.`);
  return { ...rest, run, [key]: key === 'stage' ? at : modelAt(store, run, at).step };
}

export function samples(options: SamplesOptions = {}): Promise<SamplesResult> {
  return withStore(options, 'read', async (store) => {
    const { run, source, limit = DEFAULT_LIMIT, ...asked } = understand(store, options);
    const isLast = asked.stage === undefined || asked.stage === run?.recipe.name;
    // Step 0, a run that is not RL and a model of no run have evaluations alone.
    const hasRollouts = run && (!isLast || (asked.step !== 0 && run.recipe.type === 'rl'));
    if (hasRollouts && asked.bench === undefined && !asked.trial)
      return searchRollouts(store, run, { ...asked, limit });
    if (!run && !isLast) throw new UserError(`${source} is no run, and has no stages.`);
    if (!isLast) throw new UserError('only the last stage has evaluations, so --bench cannot go with an earlier one.');
    const all = run
      ? readEvaluations(store, run, true).map((one) => ({ ...one, dataset: run.recipe.dataset }))
      : findModelEvaluations(store, source!).map((one) => ({ ...one, step: 0 }));
    const evaluation = chooseEvaluation(all, run ? `the run "${run.name}"` : source!, asked);
    const problems = (await benchAsItWas(run, evaluation))?.problems;
    const { searched, found, toSample } = searchEvaluation(store, { ...evaluation, problems }, asked);
    const first = found.slice(0, limit).map(toSample);
    return {
      run: run?.name ?? source!,
      bench: evaluation.summary.bench,
      searched,
      matched: found.length,
      samples: first,
    };
  });
}
