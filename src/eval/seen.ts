// The problems that a model was trained on, by its own run and by the runs and stages that it came from.
import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { recordedInState } from '../checkpoint/identity.js';
import { GENERATED } from '../data/generated.js';
import { keysOf } from '../data/identity.js';
import { sourcesOf } from '../data/spec.js';
import { loadTask } from '../data/task.js';
import type { Bench, ProblemList } from '../data/types.js';
import { stagesOf } from '../recipe/schema.js';
import { findWeights, readProblems, readTrained } from '../store/problems.js';
import { findRun } from '../store/runs.js';
import type { Run } from '../store/runs.js';
import { DATABASE_FILE, withStore } from '../store/store.js';
import type { Store } from '../store/store.js';
import { RunError, UserError } from '../util/errors.js';
import { visit } from '../util/lazy-list.js';
import { supervise } from '../util/reporter.js';
import type { Supervision } from '../util/reporter.js';

/** The keys of problems, in any number of lists. A large dataset has too many for a `Set`. */
export type Seen = Float64Array[];

const LAST_STEP = Number.MAX_SAFE_INTEGER;

export async function keysOfAll(problems: ProblemList, signal?: AbortSignal): Promise<Float64Array> {
  const keys: number[] = [];
  await visit(problems, signal, (problem) => keys.push(...keysOf(problem)));
  return Float64Array.from(keys);
}

/**
 * A run of version 0.2.0 has only the prompts of `rl` on record, so its other stages' files are read again. `lost` names
 * the stages whose files are no longer what they were.
 */
async function reread(run: Run, step: number, signal?: AbortSignal): Promise<{ seen: Seen; lost: string[] }> {
  const [seen, lost]: [Seen, string[]] = [[], []];
  for (const { name, type, dataset } of stagesOf(run.recipe)) {
    if (name === run.recipe.name && (type === 'rl' || step === 0)) continue;
    if (sourcesOf(dataset).every(({ source }) => GENERATED.has(source))) continue;
    const task = await loadTask(dataset, supervise({ signal })).catch((error: unknown) => {
      if (!(error instanceof UserError || error instanceof RunError)) throw error;
    });
    if (task?.fingerprint === run.inputs[name]!.data) seen.push(await keysOfAll(task.train, signal));
    else lost.push(name);
  }
  return { seen, lost };
}

/** All but what the steps of its last stage have on record. `strict` refuses a run of which that cannot be known. */
export async function inheritedBy(store: Store, run: Run, step: number, supervision: Supervision, strict = false) {
  const recorded = readProblems(store, run, 'inherited');
  if (recorded.length > 0) return recorded;
  const { seen, lost } = await reread(run, step, supervision.signal);
  if (lost.length > 0) {
    const fault = `rlr ${String(run.environment.rlr)} kept no record of what the stage ${lost[0]} of "${run.name}" trained on, and its data reads differently now`;
    if (strict)
      throw new UserError(
        `${fault}, so its held-out rows are unknown. Put the file back, or name another with --bench.`,
      );
    supervision.reporter.warn(`${fault}. Rows that it trained on cannot be reported apart.`);
  }
  return [...seen, ...(await seenByModel(store, run.recipe.model.source ?? '', supervision, run))];
}

export async function seenByRun(
  store: Store,
  run: Run,
  supervision: Supervision,
  step = LAST_STEP,
  strict = false,
): Promise<Seen> {
  return [...(await inheritedBy(store, run, step, supervision, strict)), ...readTrained(store, run, step)];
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
    return run && run.folder !== user?.folder ? seenByRun(own, run, supervision, step) : [];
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

/** The indices of the rows that have a key in `seen`. */
export function seenAmong(rows: readonly (readonly number[])[], seen: Seen): number[] {
  const [asked, found] = [new Set(rows.flat()), new Set<number>()];
  for (const keys of seen) for (const key of keys) if (asked.has(key)) found.add(key);
  return [...rows.keys()].filter((row) => rows[row]!.some((key) => found.has(key)));
}

export function markSeen(bench: Bench, seen: Seen): Bench {
  const rows = seenAmong(
    bench.problems.map((problem) => keysOf(problem)),
    seen,
  );
  return rows.length > 0 ? { ...bench, seen: rows } : bench;
}

/** For a run at a step, or else for the model of `folder`. */
export async function markBenches(
  store: Store,
  benches: readonly Bench[],
  { run, step = 0, folder = '' }: { run?: Run; step?: number; folder?: string },
  supervision: Supervision,
): Promise<Bench[]> {
  const hasOwnSplit = benches.some(
    ({ name }) => /:(validation|test)$/.test(name) && !GENERATED.has(name.replace(/[:@].*/s, '')),
  );
  const seen = await (run
    ? seenByRun(store, run, supervision, step, hasOwnSplit)
    : seenByModel(store, folder, supervision));
  return benches.map((bench) => markSeen(bench, seen));
}
