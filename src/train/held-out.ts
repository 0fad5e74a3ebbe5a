// Opens the data of all of a recipe's stages, so that none trains on a problem that any of them is evaluated on.
import { basename } from 'node:path';
import { GENERATED } from '../data/generated.js';
import { leaveOut } from '../data/held-out.js';
import type { HeldOut } from '../data/held-out.js';
import { keysOf } from '../data/identity.js';
import { mixTasks } from '../data/mix.js';
import { ProblemIndex } from '../data/same-problem.js';
import { holdsOut, sourcesOf } from '../data/spec.js';
import type { SourceSpec } from '../data/spec.js';
import { loadTask } from '../data/task.js';
import { ORIGIN } from '../data/types.js';
import type { Bench, MixPart, ProblemList, Task } from '../data/types.js';
import { benchNamesOf, forEachPart, heldOutSplits, openBench, overridesOf, withOverrides } from '../eval/benches.js';
import { isGenerated } from '../eval/sample.js';
import { requireScorable, whyUnscored } from '../eval/scorable.js';
import { originOf, placeAt } from '../recipe/origins.js';
import type { Stage } from '../recipe/schema.js';
import { trainsScorer } from '../recipe/schema.js';
import { atPlace, UserError } from '../util/errors.js';
import { toArray, visit } from '../util/lazy-list.js';
import type { Supervision } from '../util/reporter.js';

const SPLITS = ['validation', 'test'] as const;

export interface StageData {
  task: Task;
  benches: Bench[];
  /** All that it is evaluated on, whatever `eval.limit` is. */
  heldOut: Holder[];
}

export interface Holder {
  name: string;
  problems: ProblemList;
  /** Equal to that of the training problems that these were split from. */
  lineage?: string;
  /** It is none of the dataset's own splits. */
  bench?: boolean;
}

/** Generated tasks are split by their problems' own text, so they all agree. */
function lineageOf({ source, split = 'train' }: SourceSpec, task: Task): string {
  return GENERATED.has(source) && split === 'train' ? 'generated' : task.fingerprint;
}

function sourcesIn({ dataset }: Stage, task: Task): { spec: SourceSpec; task: Task; part?: MixPart }[] {
  return sourcesOf(dataset).map((spec, at) => ({ spec, task: task.parts?.[at]!.task ?? task, part: task.parts?.[at] }));
}

/** Only its file shows what a `split` column holds out, so the stored recipe gets the names of those benches. */
function nameMarkedBenches(stage: Stage, whole: Task): void {
  const marked = SPLITS.flatMap((split) =>
    sourcesIn(stage, whole)
      .filter(({ spec, task }) => task[split].length > 0 && !holdsOut(spec, split))
      .filter(() => stage.eval.bench.length === 0 || stage.eval.bench.includes(split))
      .map(({ part }) => (part ? `${part.name}:${split}` : split)),
  );
  if (marked.length === 0) return;
  const named = benchNamesOf(stage).filter((name) => !whole.parts || !SPLITS.some((split) => split === name));
  stage.eval.bench = [...new Set([...named, ...marked])];
}

/** The stored recipe gets their names too, since an empty list there leaves a built-in dataset's splits out. */
function nameBuiltInBenches(stage: Stage): void {
  const named = benchNamesOf(stage);
  const all = new Set([...forEachPart(heldOutSplits(stage.dataset), stage.dataset), ...named]);
  if (all.size > named.length) stage.eval.bench = [...all];
}

async function openStage(stage: Stage, isLast: boolean, supervision: Supervision): Promise<StageData> {
  const at = <T>(path: string[], work: () => Promise<T>): Promise<T> => atPlace(placeAt(stage, path), work);
  const task = await at(['dataset', 'source'], () => loadTask(stage.dataset, supervision));
  const heldOut = sourcesIn(stage, task).flatMap(({ spec, task: own, part }) =>
    SPLITS.map((split): Holder => {
      const name = `${part ? `the part ${part.name}` : `the ${split} split`} of the stage ${stage.name}`;
      return { name, problems: own[split], lineage: lineageOf(spec, own) };
    }),
  );
  if (!isLast || trainsScorer(stage)) return { task, benches: [], heldOut };
  const isNamed = stage.eval.bench.length > 0;
  nameMarkedBenches(stage, task);
  if (!originOf(stage.eval, 'bench')) nameBuiltInBenches(stage);

  const benches: Bench[] = [];
  for (const name of benchNamesOf(stage)) {
    const own = { dataset: stage.dataset, task };
    const bench = await at(['eval', 'bench'], () => openBench(name, {}, supervision, own));
    const why = !isNamed && bench.checker === 'none' ? await whyUnscored(stage, bench.name) : undefined;
    if (why) {
      // Other kinds of stage measure their held-out rows themselves, or hold them out for a later run.
      if (stage.type === 'rl')
        supervision.reporter.warn(`${bench.name} is not evaluated: it has no answers, and ${why}.`);
      stage.eval.bench = stage.eval.bench.filter((other) => other !== name);
      continue;
    }
    await at(['eval', isNamed ? 'bench' : 'metric'], () => requireScorable(bench, stage));
    benches.push(withOverrides(bench, overridesOf(stage)));
    const owners = task.parts?.map((part) => `${part.name}:`) ?? [''];
    if (owners.some((owner) => SPLITS.some((split) => name === owner + split))) continue;
    const lineage = isGenerated(name) ? 'generated' : undefined;
    heldOut.push({ name: `the bench ${basename(bench.name)}`, problems: bench.problems, lineage, bench: true });
  }
  return { task, benches, heldOut };
}

function nothingLeft(stage: Stage, { name, rejected }: Task): UserError {
  const { id, holder, reason } = rejected.at(-1)!;
  return new UserError(
    `no row of ${name} is left to train on, since ${holder} holds them out. At row ${id}, ${reason}. ` +
      'Evaluate on other problems, such as those of dataset.test. For the accuracy on the training problems, run `rlr eval --bench` afterwards.',
    placeAt(stage, ['dataset', 'source']),
  );
}

/** A source's own splits are apart by their prompts, which spares a large file another pass, unless there is more to it. */
function isApartAlready({ train }: Task): boolean {
  const { paraphrase, choices, [ORIGIN]: origin } = train.at(0)!;
  return paraphrase === undefined && !(origin && (choices || origin.traits?.systemVaries));
}

export const heldOutKeys = (stages: readonly StageData[]): number[] =>
  stages.flatMap(({ heldOut }) => heldOut.flatMap(({ problems }) => toArray(problems).flatMap((one) => keysOf(one))));

/** `heldBefore` has the keys of the problems that a resumed run has held out so far. */
export async function openData(
  stages: readonly Stage[],
  supervision: Supervision,
  heldBefore: ReadonlySet<number> = new Set(),
): Promise<StageData[]> {
  const { signal } = supervision;
  const opened: StageData[] = [];
  for (const stage of stages) opened.push(await openStage(stage, stage === stages.at(-1), supervision));
  const holders = opened.flatMap(({ heldOut }) => heldOut);
  const former = new Set(heldBefore);
  if (former.size > 0) for (const key of heldOutKeys(opened)) former.delete(key);

  for (const [at, data] of opened.entries()) {
    const cleared: Task[] = [];
    for (const { spec, task, part } of sourcesIn(stages[at]!, data.task)) {
      const heldOut: HeldOut = new ProblemIndex();
      const own = isApartAlready(task) ? lineageOf(spec, task) : '';
      for (const { name: holder, problems } of holders.filter(({ lineage }) => lineage !== own))
        await visit(problems, signal, (problem) => heldOut.add(problem, { holder, id: problem.id }));
      heldOut.addKeys(former, { holder: "this run's earlier data" });
      cleared.push(await leaveOut(heldOut, task, signal));
      if (cleared.at(-1)!.train.length === 0 && (part?.weight ?? 1) > 0)
        throw nothingLeft(stages[at]!, cleared.at(-1)!);
    }
    const { parts, fingerprint } = data.task;
    const task = parts ? mixTasks(parts.map((part, index) => ({ ...part, task: cleared[index]! }))) : cleared[0]!;
    // The fingerprint of a dataset already stands for what its own splits hold out.
    const splits = data.heldOut.filter(({ bench }) => !bench).map(({ name }) => name);
    const isSame = task.rejected.every(({ holder }) => holder === undefined || splits.includes(holder));
    data.task = isSame ? { ...task, fingerprint } : task;
  }
  return opened;
}
