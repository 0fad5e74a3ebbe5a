// `rlr import`: merges other stores into this one. Doing it again adds only what is new.
import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { withChanges, withoutChanges } from '../../recipe/changes.js';
import { differencesBesidesSeed } from '../../recipe/differences.js';
import { breathe } from '../../util/breathe.js';
import { UserError } from '../../util/errors.js';
import { withLock } from '../../util/lock.js';
import { isWithin } from '../../util/real-path.js';
import { supervise } from '../../util/reporter.js';
import type { Supervision } from '../../util/reporter.js';
import { listCheckpoints, savedWeightsSha256 } from '../checkpoints.js';
import { exists, mapPaths, pathsIn, swapFolder } from '../places.js';
import type { Relocate } from '../places.js';
import { dropOptimizers, removeStages, removeUnneeded, surplusOf } from '../prune.js';
import { checkRunName, listRuns, lockRun, pathColumns, requireRun, withLength } from '../runs.js';
import type { Run, RunStatus } from '../runs.js';
import { renameBenches, settle } from '../settle.js';
import { dropStepsAfter, lastStep, readSteps } from '../steps.js';
import { DATABASE_FILE, withStore } from '../store.js';
import type { Store, StoreOptions } from '../store.js';
import { CheckpointCopier } from './files.js';
import { matchRuns, rematch } from './match.js';
import type { Match } from './match.js';
import { copyEvaluation, copyFindings, copyMemo, copyStepsAfter } from './rows.js';
import { insertRun, sourceEvaluations, updateRun } from './rows.js';
import { withSnapshot } from './snapshot.js';

export interface ImportOptions extends StoreOptions, Partial<Supervision> {
  /** The other stores' folders. */
  sources: readonly string[];
  /** Goes before the names and groups of the runs that are new here. */
  prefix?: string;
}

export interface ImportedRun {
  source: string;
  /** Its name here. */
  run: string;
  group: string | null;
  /** A run is `kept` if this store has more of it than the source, or is running it. */
  action: 'added' | 'updated' | 'unchanged' | 'kept';
  status: RunStatus;
  step: number;
}

export interface ImportResult {
  runs: ImportedRun[];
}

export interface Merge extends Supervision {
  prefix?: string;
  /** Only these runs, with their own evaluations. */
  only?: readonly string[];
  /** Hard links to checkpoints will do. */
  link?: boolean;
}

/** Those that the run has since pruned in the source, as it would have here. */
function pruneLikeSource(store: Store, ours: Run, theirs: Run): void {
  const gone = surplusOf(store, ours).filter((folder) => !existsSync(join(theirs.folder, basename(folder))));
  removeUnneeded(store, gone);
  dropOptimizers(ours.folder, theirs.recipe.train.keep_optimizers, theirs.finish?.steps);
}

/** A run that is here already keeps its own files. A new one stands on the copies of the runs that it stood on. */
function asStoredHere(store: Store, { theirs, ours }: Match, matches: readonly Match[]): Run {
  if (ours) {
    const recipe = withChanges(withoutChanges(ours.recipe), theirs.recipe.changes ?? []);
    return { ...ours, finish: theirs.finish, recipe: withLength(recipe, theirs.recipe.train.steps) };
  }
  const toCopy = (path: string): string => {
    const owner = matches.find((match) => isWithin(match.theirs.folder, path));
    const copy = owner && swapFolder(path, owner.theirs.folder, join(store.folder, owner.name));
    return copy && existsSync(copy) ? copy : path;
  };
  return { ...theirs, setAside: undefined, recipe: mapPaths(theirs.recipe, toCopy) };
}

async function copyCheckpoints(store: Store, source: Store, theirs: Run, ours: Run, link: boolean): Promise<void> {
  const copier = new CheckpointCopier(link);
  await copier.copyMissing(theirs.folder, ours.folder, lastStep(source, theirs));
  const [from, to] = [join(theirs.folder, 'stages'), join(ours.folder, 'stages')];
  if (theirs.status === 'finished') return removeStages(store, ours);
  // Of the earlier stages, only the one under way has a use for its checkpoints.
  const reached = theirs.recipe.stages.flatMap(({ name }) => readSteps(source, theirs, name).at(-1)?.step ?? []).at(-1);
  for (const key of existsSync(from) ? readdirSync(from) : [])
    await copier.copyMissing(join(from, key), join(to, key), reached ?? 0);
}

/**
 * Rows, then checkpoints, then the status: the order in which a run writes them. So wherever this is cut short, it
 * leaves what a killed run would, which can be resumed or imported again.
 */
async function advance(
  store: Store,
  source: Store,
  match: Match,
  matches: readonly Match[],
  link: boolean,
): Promise<void> {
  const { theirs, ours, name, group, lead, shared } = match;
  const columns = pathColumns(store, asStoredHere(store, match, matches));
  const ids = store.transaction(() => {
    const to = ours?.id ?? insertRun(store, theirs.id, name, group);
    if (to === undefined) throw new UserError(`a run named "${name}" began here during the import.`);
    const ids = { from: theirs.id, to };
    if (lead > 0) {
      updateRun(store, ids, {
        ...columns,
        status: 'interrupted',
        error: null,
        weights_sha256: ours?.weightsSha256 ?? null,
      });
      for (const [stage, step] of shared) {
        if (ours) dropStepsAfter(store, ours, stage, step);
        copyStepsAfter(store, ids, stage, step);
      }
    }
    copyFindings(store, ids, lead > 0 ? Number.MAX_SAFE_INTEGER : shared.get(theirs.recipe.name)!);
    return ids;
  });
  if (lead < 0) return;
  store.flush();
  const run = requireRun(store, name);
  await copyCheckpoints(store, source, theirs, run, link);
  const isFinished = theirs.status === 'finished';
  const latest = isFinished ? undefined : listCheckpoints(run.folder).at(-1);
  updateRun(store, ids, {
    ...columns,
    status: theirs.status === 'running' ? 'interrupted' : theirs.status,
    weights_sha256: latest ? savedWeightsSha256(latest) : theirs.weightsSha256,
  });
  pruneLikeSource(store, requireRun(store, name), theirs);
}

async function importRun(
  store: Store,
  source: Store,
  match: Match,
  matches: readonly Match[],
  { link = false, reporter }: Merge,
): Promise<ImportedRun> {
  const { name, group, theirs } = match;
  if (match.ours?.status === 'running') {
    reporter.warn(`${name} is running here, and was left alone.`);
    match = { ...match, lead: -1 };
  } else {
    const lock = lockRun({ name, folder: join(store.folder, name) });
    try {
      if (match.ours) {
        const ours = requireRun(store, name);
        // A killed run looks alive while this holds its lock.
        match = rematch(store, ours.status === 'running' ? { ...ours, status: 'interrupted' } : ours, source, match);
      }
      await advance(store, source, match, matches, link);
    } finally {
      lock.release();
    }
  }
  if (theirs.status === 'running')
    reporter.warn(`${theirs.name} is still running in ${source.folder}. Import it again for the rest.`);
  const action = !match.ours ? 'added' : match.lead > 0 ? 'updated' : match.lead < 0 ? 'kept' : 'unchanged';
  const run = requireRun(store, name);
  return { source: source.folder, run: name, group, action, status: run.status, step: lastStep(store, run) };
}

function warnOfSurprises(store: Store, source: Store, matches: readonly Match[], { reporter }: Merge): void {
  const [stored, added] = [listRuns(store), matches.filter(({ ours }) => !ours)];
  for (const { name } of added)
    if (pathsIn(requireRun(store, name).recipe).some((path) => isWithin(source.folder, path)))
      reporter.warn(`The recipe of ${name} names files in ${source.folder}, and still needs them there.`);
  for (const { name } of added.filter(({ theirs }) => theirs.weightsSha256 !== null))
    if (listCheckpoints(join(store.folder, name)).length === 0)
      reporter.warn(`${source.folder} has no checkpoint of ${name}, so its records came without its weights.`);
  for (const group of new Set(added.flatMap(({ group }) => group ?? []))) {
    const members = stored.filter((run) => run.group === group);
    if (members.every((run) => matches.some(({ name }) => name === run.name))) continue;
    const paths = differencesBesidesSeed(members.map(({ recipe }) => recipe)).map(({ path }) => path);
    if (paths.length > 0) reporter.warn(`The runs of the group ${group} now differ in ${paths.join(', ')}.`);
  }
}

/** From a path in one copy of a run's project to that in another, where it has the file. */
const likewise =
  (from: Run, to: Run): Relocate =>
  (path) => {
    const twin = swapFolder(path, from.project, to.project);
    return exists(twin) ? twin : path;
  };

/** `file` is the database of `source`, which nothing else may have open. */
export async function mergeSnapshot(store: Store, source: Store, file: string, merge: Merge): Promise<ImportedRun[]> {
  const chosen = (): Run[] => listRuns(source).filter(({ name }) => merge.only?.includes(name) ?? true);
  settle(source, chosen());
  const matches = matchRuns(store, source, chosen(), merge.prefix ?? '');
  const known = matches.flatMap(({ ours, theirs }) => (ours ? { ours, theirs } : []));
  settle(
    store,
    known.map(({ ours }) => ours),
  );
  renameBenches(
    source,
    known.map(({ ours, theirs }) => ({ ...theirs, relocate: likewise(theirs, ours) })),
  );
  const imported: ImportedRun[] = [];
  store.sql('ATTACH ? AS source').run(file);
  try {
    for (const match of matches) {
      await breathe(merge.signal);
      imported.push(await importRun(store, source, match, matches, merge));
    }
    for (const id of merge.only ? [] : sourceEvaluations(store)) store.transaction(() => copyEvaluation(store, id));
    store.transaction(() => copyMemo(store));
  } finally {
    store.sql('DETACH source').run();
  }
  store.flush();
  warnOfSurprises(store, source, matches, merge);
  return imported;
}

/** Imports into one store take turns. */
export function mergeStore(options: StoreOptions, folder: string, merge: Merge): Promise<ImportedRun[]> {
  return withSnapshot(folder, (source, file) =>
    withStore(options, 'write', (store) => {
      if (realpathSync(store.folder) === realpathSync(folder))
        throw new UserError('this is the store that is being imported into. Name that with --store.', { file: folder });
      const lock = join(store.folder, `${DATABASE_FILE}.import-lock`);
      return withLock(lock, merge.signal, () => mergeSnapshot(store, source, file, merge));
    }),
  );
}

function folderOf(source: string): string {
  const stats = statSync(source, { throwIfNoEntry: false });
  if (!stats) throw new UserError('there is no such folder.', { file: source });
  const folder = stats.isFile() && basename(source) === DATABASE_FILE ? dirname(source) : source;
  if (existsSync(join(folder, DATABASE_FILE))) return resolve(folder);
  throw new UserError(`this is not a store. Name the folder that holds ${DATABASE_FILE}.`, { file: source });
}

export async function importStores(options: ImportOptions): Promise<ImportResult> {
  const { sources, prefix = '' } = options;
  if (sources.length === 0) throw new UserError('name a store to import, as in: rlr import other/runs');
  if (prefix !== '') checkRunName(prefix);
  const runs: ImportedRun[] = [];
  for (const folder of sources.map(folderOf))
    runs.push(...(await mergeStore(options, folder, { ...supervise(options), prefix })));
  return { runs };
}
