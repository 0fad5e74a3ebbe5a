// The problems that a model was trained on, by its own run and by the runs and stages that it came from.
import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { recordedInState } from '../checkpoint/identity.js';
import { GENERATED } from '../data/generated.js';
import { keysOf } from '../data/identity.js';
import { ProblemIndex } from '../data/same-problem.js';
import { sourcesOf } from '../data/spec.js';
import { loadTask } from '../data/task.js';
import type { Bench, Problem, ProblemList, Task } from '../data/types.js';
import { stagesOf } from '../recipe/schema.js';
import type { Stage } from '../recipe/schema.js';
import { parentOf } from '../store/model-names.js';
import { findWeights, readAsked, readProblems, readTrained } from '../store/problems.js';
import { findRun } from '../store/runs.js';
import type { Run } from '../store/runs.js';
import { DATABASE_FILE, withStore } from '../store/store.js';
import type { Store } from '../store/store.js';
import { unlessFailed, unlessRefused, UserError } from '../util/errors.js';
import { visit } from '../util/lazy-list.js';
import { supervise } from '../util/reporter.js';
import type { Supervision } from '../util/reporter.js';
import { isGenerated } from './sample.js';

/** What a run may have trained on, in full, since a match by a part of a prompt has no key. */
interface Texts {
  /** Only the problems that have their keys in these were trained on. */
  keys: Float64Array[];
  /** The keys of what it held out from its start on, which needs no second look. */
  heldOut: Float64Array[];
  read: () => Promise<ProblemList[]>;
}

/** The keys of problems, in any number of lists, and their texts. A large dataset has too many keys for a `Set`. */
export type Seen = (Float64Array | Texts)[];

export const keysIn = (seen: Seen): Float64Array[] => seen.filter((one) => one instanceof Float64Array);

const LAST_STEP = Number.MAX_SAFE_INTEGER;

export async function keysOfAll(problems: ProblemList, signal?: AbortSignal): Promise<Float64Array> {
  const keys: number[] = [];
  await visit(problems, signal, (problem) => keys.push(...keysOf(problem)));
  return Float64Array.from(keys);
}

const tasks = new WeakMap<Run, Map<string, Task | undefined>>();

/** Undefined if its files cannot be read. */
async function taskNow(run: Run, { name, dataset }: Stage, signal?: AbortSignal): Promise<Task | undefined> {
  const known = tasks.get(run) ?? new Map<string, Task | undefined>();
  tasks.set(run, known);
  if (!known.has(name)) known.set(name, await loadTask(dataset, supervise({ signal })).catch(unlessFailed));
  return known.get(name);
}

/** A generated task is split by its problems' own text, so none of its benches can hold one that it trains on. */
export const readsFiles = ({ dataset }: Stage): boolean =>
  sourcesOf(dataset).some(({ source }) => !GENERATED.has(source));

/** Those that had trained on a file by `step`. */
const stagesWithFiles = ({ recipe }: Run, step: number): Stage[] =>
  stagesOf(recipe).filter((stage) => (step > 0 || stage.name !== recipe.name) && readsFiles(stage));

/**
 * A run of version 0.2.0 has only the prompts of `rl` on record, so its other stages' files are read again. `lost` names
 * the stages whose files are no longer what they were.
 */
async function reread(run: Run, step: number, signal?: AbortSignal): Promise<{ seen: Seen; lost: string[] }> {
  const [seen, lost]: [Seen, string[]] = [[], []];
  for (const stage of stagesWithFiles(run, step)) {
    if (stage.name === run.recipe.name && stage.type === 'rl') continue;
    const task = await taskNow(run, stage, signal);
    if (task && task.fingerprint === run.inputs[stage.name]!.data) seen.push(await keysOfAll(task.train, signal));
    else lost.push(stage.name);
  }
  return { seen, lost };
}

function textsOf(store: Store, run: Run, step: number, keys: Float64Array[], signal?: AbortSignal): Texts {
  const heldOut = readProblems(store, run, 'held out');
  // The store may be closed by the time that they are needed.
  const where = { store: store.folder };
  async function read(): Promise<ProblemList[]> {
    const lists: ProblemList[] = [];
    for (const stage of stagesWithFiles(run, step)) {
      const task = await taskNow(run, stage, signal);
      const parts = task ? (task.parts?.map((part) => part.task) ?? [task]) : [];
      lists.push(...parts.filter(({ name }) => !GENERATED.has(name)).map(({ train }) => train));
      if (stage.name === run.recipe.name && task?.fingerprint !== run.inputs[stage.name]!.data)
        lists.push(await withStore(where, 'read', (own) => readAsked(own, run, step)));
    }
    return lists;
  }
  return { keys, heldOut: heldOut.length === 1 ? heldOut : [], read };
}

/** All but what the steps of its last stage have on record. `strict` refuses a run of which that cannot be known. */
export async function inheritedBy(
  store: Store,
  run: Run,
  step: number,
  supervision: Supervision,
  strict = false,
): Promise<Seen> {
  const recorded = readProblems(store, run, 'inherited');
  // The run that it started from may have been removed by force.
  const parent = await Promise.resolve()
    .then(() => parentOf(store, run))
    .catch(unlessRefused);
  const ofModel: Seen = await (parent && parent.run.createdAt < run.createdAt
    ? seenByRun(store, parent.run, supervision, parent.step ?? 0)
    : seenByModel(store, run.recipe.model.source ?? '', supervision, run));
  if (recorded.length > 0) return [...recorded, ...ofModel.filter((one) => 'read' in one)];
  const { seen, lost } = await reread(run, step, supervision.signal);
  if (lost.length > 0) {
    const fault = `rlr ${String(run.environment.rlr)} kept no record of what the stage ${lost[0]} of "${run.name}" trained on, and its data reads differently now`;
    if (strict)
      throw new UserError(
        `${fault}, so its held-out rows are unknown. Put the file back, or name another with --bench.`,
      );
    supervision.reporter.warn(`${fault}. Rows that it trained on cannot be reported apart.`);
  }
  return [...seen, ...ofModel];
}

export async function seenByRun(
  store: Store,
  run: Run,
  supervision: Supervision,
  step = LAST_STEP,
  strict = false,
): Promise<Seen> {
  const seen = [...(await inheritedBy(store, run, step, supervision, strict)), ...readTrained(store, run, step)];
  if (stagesWithFiles(run, step).length === 0) return seen;
  return [...seen, textsOf(store, run, step, keysIn(seen), supervision.signal)];
}

/** A checkpoint and an export both state the hash of their weights. */
function statedHash(folder: string): string | undefined {
  const card = join(folder, 'README.md');
  const inCard = () =>
    /rlr's hash of the (?:unrounded )?weights is `([0-9a-f]{64})`/.exec(readFileSync(card, 'utf8'))?.[1];
  return recordedInState(folder)?.sha256 ?? (existsSync(card) ? inCard() : undefined);
}

/** Of a folder: a checkpoint of any store, or a copy or an export of one of `store`. `user` is a run that starts from it. */
export async function seenByModel(store: Store, folder: string, supervision: Supervision, user?: Run): Promise<Seen> {
  if (!existsSync(folder)) return [];
  const seenIn = (own: Store, name: string, step?: number): Promise<Seen> | Seen => {
    const run = findRun(own, name);
    // A later run may have been exported over the folder.
    const isEarlier = run && (!user || (run.folder !== user.folder && run.createdAt <= user.createdAt));
    return isEarlier ? seenByRun(own, run, supervision, step) : [];
  };
  const [, runFolder, step] = /^(.+)\/step-(\d+)(?:\/learners\/[^/]+)?$/s.exec(realpathSync(folder)) ?? [];
  if (runFolder !== undefined && existsSync(join(dirname(runFolder), DATABASE_FILE))) {
    const home = dirname(runFolder);
    if (existsSync(store.folder) && home === realpathSync(store.folder))
      return seenIn(store, basename(runFolder), Number(step));
    return withStore({ store: home }, 'read', (other) => seenIn(other, basename(runFolder), Number(step)));
  }
  const found = findWeights(store, statedHash(folder) ?? '');
  return found ? seenIn(store, found.name, found.step ?? undefined) : [];
}

/** The indices of the rows that have a key in `lists`, or with `every`, all their keys. */
function keyedAmong(rows: readonly (readonly number[])[], lists: Float64Array[], how: 'some' | 'every'): number[] {
  const [asked, found] = [new Set(rows.flat()), new Set<number>()];
  for (const keys of lists) for (const key of keys) if (asked.has(key)) found.add(key);
  return [...rows.keys()].filter((row) => rows[row]![how]((key) => found.has(key)));
}

/** The indices of the rows that were trained on. `rows` has each one's keys, and `open` is called only if those do not tell. */
export async function seenAmongRows(
  rows: readonly (readonly number[])[],
  seen: Seen,
  open: () => Promise<readonly Problem[] | undefined>,
  signal?: AbortSignal,
): Promise<number[]> {
  const found = new Set(keyedAmong(rows, keysIn(seen), 'some'));
  let problems: readonly Problem[] | undefined;
  for (const { keys, heldOut, read } of seen.filter((one) => 'read' in one)) {
    const settled = new Set([...found, ...keyedAmong(rows, heldOut, 'every')]);
    if (settled.size === rows.length) continue;
    const index = new ProblemIndex<number>();
    (problems ??= await open())?.forEach((problem, row) => settled.has(row) || index.add(problem, row));
    const matches: { keys: number[]; rows: number[] }[] = [];
    for (const list of index.isEmpty ? [] : await read()) {
      await visit(list, signal, (problem) => {
        const same = [...index.sameAs(problem)];
        if (same.length > 0) matches.push({ keys: keysOf(problem), rows: same });
      });
    }
    const trained = keyedAmong(
      matches.map((match) => match.keys),
      keys,
      'some',
    );
    for (const row of trained.flatMap((at) => matches[at]!.rows)) found.add(row);
  }
  return [...found].sort((a, b) => a - b);
}

export function seenAmong(problems: readonly Problem[], seen: Seen, signal?: AbortSignal): Promise<number[]> {
  const rows = problems.map((problem) => keysOf(problem));
  return seenAmongRows(rows, seen, () => Promise.resolve(problems), signal);
}

/** In one pass over the training data. */
export async function markSeen(benches: readonly Bench[], seen: Seen, signal?: AbortSignal): Promise<Bench[]> {
  const found = new Set(
    await seenAmong(
      benches.flatMap(({ problems }) => problems),
      seen,
      signal,
    ),
  );
  let next = 0;
  return benches.map((bench) => {
    const rows = [...bench.problems.keys()].filter(() => found.has(next++));
    return rows.length > 0 ? { ...bench, seen: rows } : bench;
  });
}

/** For a run at a step, or else for the model of `folder`. */
export async function markBenches(
  store: Store,
  benches: readonly Bench[],
  { run, step = 0, folder = '' }: { run?: Run; step?: number; folder?: string },
  supervision: Supervision,
): Promise<Bench[]> {
  const hasOwnSplit = benches.some(({ name }) => /:(validation|test)$/.test(name) && !isGenerated(name));
  const seen = await (run
    ? seenByRun(store, run, supervision, step, hasOwnSplit)
    : seenByModel(store, folder, supervision));
  return markSeen(benches, seen, supervision.signal);
}
