// Which checkpoints and run folders other runs stand on. Whatever deletes one asks here first.
//
// The runs of a store are read from its database. Those that it cannot show leave a file with the run that they need:
//   <run>/needed/<hash>.json   a run of another store, until it is removed
//   <run>/needed/<random>.json one that is starting, while <random>.lock is held
import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';
import { baseFoldersOf } from '../checkpoint/base-folders.js';
import { stringsOf } from '../inputs/named.js';
import type { Recipe, Stage } from '../recipe/schema.js';
import { groupBy } from '../util/collections.js';
import { DiskError } from '../util/disk.js';
import { codeOf } from '../util/errors.js';
import { hashValue } from '../util/hash.js';
import { isLocked, tryLock } from '../util/lock.js';
import type { Lock } from '../util/lock.js';
import { isWithin, realPath } from '../util/real-path.js';
import { listCheckpoints } from './checkpoints.js';
import { runNamedIn, splitName } from './model-names.js';
import type { OpenedModel } from './model-names.js';
import { ancestorsOf, pathsIn } from './places.js';
import { listRuns } from './runs.js';
import type { Run } from './runs.js';
import { DATABASE_FILE, LOCK_FILE, withStore } from './store.js';
import type { Store, StoreOptions } from './store.js';

const NOTES = 'needed';

export interface Need {
  /** Who, in words. */
  by: string;
  /** With its links followed. */
  path: string;
}

interface Note {
  /** The folder of the run that is needed, as it was. In a copy, a note counts only if its own run was copied too. */
  of: string;
  /** Relative to that folder. */
  paths: string[];
  /** Absent while the run is starting. */
  run?: Pick<Run, 'name' | 'folder' | 'createdAt'>;
}

/** For `Run.pinned`: the step that each name of a run's model meant. Any but a checkpoint's is 0. */
export function stepsOfNamedRuns(
  stages: readonly { stage: Stage; source: OpenedModel; outside: ReadonlyMap<string, OpenedModel> }[],
): Run['pinned'] {
  const models = stages.flatMap(({ stage, source, outside }, at) => {
    const isTrainedHere = stages.slice(0, at).some((one) => one.stage.name === stage.model.source);
    return isTrainedHere ? [...outside] : [[stage.model.source!, source] as const, ...outside];
  });
  return Object.fromEntries(models.flatMap(([name, { named }]) => (named?.run ? [[name, named.step ?? 0]] : [])));
}

/** Where no step is on record, any that the name has ever meant, or soon may, could be the one. */
function checkpointsNamed(store: Store, names: readonly string[], pinned: Run['pinned'] = {}): string[] {
  return names.flatMap((name) => {
    const run = runNamedIn(store, name);
    if (!run) return [];
    const { at = run.recipe.name } = splitName(store, name);
    const kept = listCheckpoints(run.folder);
    const ends = [...(run.inputs[run.recipe.name]?.extendedFrom ?? []), run.recipe.train.steps, kept.at(-1)?.step];
    const unpinned = at === 'best' ? kept.map(({ step }) => step) : at === run.recipe.name ? ends : [Number(at)];
    const steps = Object.hasOwn(pinned, name) ? [pinned[name]] : unpinned;
    return [run.folder, ...kept.filter(({ step }) => steps.includes(step)).map(({ folder }) => folder)];
  });
}

/** With an adapter's base, and the targets of the links that a model's folder may be made of. */
function reachedFrom(path: string, bases = baseFoldersOf): string[] {
  if (!existsSync(path)) return [realPath(path.replace(/:[^/]+$/, ''))];
  if (!statSync(path).isDirectory()) return [realPath(path)];
  try {
    const links = readdirSync(path, { withFileTypes: true }).filter((entry) => entry.isSymbolicLink());
    return [path, bases(path), links.map(({ name }) => join(path, name))].flat().map(realPath);
  } catch {
    // Another run's unreadable folder must not stop this one.
    return [realPath(path)];
  }
}

/** For notes. A copy of a project could use the original's base too, but does not need it. */
const surelyReached = (path: string): string[] => reachedFrom(path, (folder) => baseFoldersOf(folder).slice(0, 1));

/** Any run can be lengthened, so it needs all that its recipe names for as long as it is kept. */
function pathsNeededBy(store: Store, run: Run, reach = surelyReached): string[] {
  const names = Object.keys(
    run.pinned ?? (Object.assign({}, ...Object.values(run.inputs).map(({ code }) => code)) as object),
  );
  const adapter = run.recipe.lora ? listCheckpoints(run.folder).slice(-1) : [];
  const paths = [
    ...pathsIn(run.recipe),
    ...checkpointsNamed(store, names, run.pinned),
    ...adapter.map(({ folder }) => folder),
  ];
  const own = realPath(run.folder);
  return paths.flatMap((path) => reach(path)).filter((path) => !isWithin(own, path));
}

/** The folder of the run, of any store, that `path` is or lies in. */
const runFolderOf = (path: string): string | undefined =>
  [path, ...ancestorsOf(path)].find(
    (folder) => existsSync(join(folder, LOCK_FILE)) && existsSync(join(dirname(folder), DATABASE_FILE)),
  );

function readNotes(folder: string): (Note & { file: string })[] {
  const names = existsSync(join(folder, NOTES)) ? readdirSync(join(folder, NOTES)) : [];
  return names.flatMap((name) => {
    const file = join(folder, NOTES, name);
    try {
      return name.endsWith('.json') ? { ...(JSON.parse(readFileSync(file, 'utf8')) as Note), file } : [];
    } catch (error) {
      if (codeOf(error) === 'ENOENT') return [];
      throw error;
    }
  });
}

const lockOf = (file: string): string => file.replace(/json$/, 'lock');

/** A store that is read-only, or someone else's, gets no note. */
function unlessUnwritable(file: string, write: () => void): void {
  try {
    write();
  } catch (error) {
    if (/^(EROFS|EACCES|EPERM|SQLITE_(READONLY|CANTOPEN))/.test(codeOf(error) ?? '')) return;
    throw error instanceof DiskError ? error : new DiskError(file, error);
  }
}

function leaveNotes(paths: readonly string[], name: string, run?: Note['run'], before?: (file: string) => void): void {
  for (const [of, own] of groupBy([...new Set(paths)], runFolderOf)) {
    if (of === undefined) continue;
    const file = join(of, NOTES, `${name}.json`);
    const note: Note = { of, paths: own.map((path) => relative(of, path)), run };
    unlessUnwritable(file, () => {
      mkdirSync(dirname(file), { recursive: true });
      before?.(file);
      writeFileSync(`${file}.incomplete`, JSON.stringify(note), { flush: true });
      renameSync(`${file}.incomplete`, file);
    });
  }
}

const isFrom = ({ run: noted }: Note, run: Run): boolean =>
  noted?.createdAt === run.createdAt && (noted.folder === realPath(run.folder) || !existsSync(noted.folder));

/** Tells the runs of other stores that `run` stands on them. */
export function recordNeeds(store: Store, run: Run): void {
  const [folder, home] = [realPath(run.folder), realPath(store.folder)];
  const elsewhere = pathsNeededBy(store, run).filter((path) => dirname(runFolderOf(path) ?? path) !== home);
  leaveNotes(elsewhere, hashValue(folder).slice(0, 16), { name: run.name, folder, createdAt: run.createdAt });
}

/** Takes that back, for a run that is being removed. */
export function releaseNeeds(store: Store, run: Run): void {
  const notes = [...new Set(pathsNeededBy(store, run).flatMap((path) => runFolderOf(path) ?? []))].flatMap(readNotes);
  for (const note of notes)
    if (isFrom(note, run)) unlessUnwritable(note.file, () => rmSync(note.file, { force: true }));
}

/** Keeps what `recipes` name from being deleted during `work`, in which their runs go on record. */
export async function whileStarting<T>(
  options: StoreOptions,
  recipes: readonly Recipe[],
  work: () => Promise<T>,
): Promise<T> {
  const texts = new Set(recipes.flatMap((recipe) => [...stringsOf(recipe).values()]));
  const named = await withStore(options, 'read', (store) => checkpointsNamed(store, [...texts]));
  const held = new Map<string, Lock | undefined>();
  try {
    const paths = [...pathsIn(recipes), ...named].flatMap(surelyReached);
    leaveNotes(paths, randomUUID(), undefined, (file) => held.set(file, tryLock(lockOf(file))));
    return await work();
  } finally {
    for (const [file, lock] of held) {
      rmSync(file, { force: true });
      lock?.release();
      rmSync(lockOf(file), { force: true });
    }
  }
}

function notedNeeds(folder: string, leaving: readonly Run[]): Need[] {
  const here = realPath(folder);
  return readNotes(folder).flatMap((note) => {
    const { of, paths, run, file } = note;
    const twin = run && join(here, relative(of, run.folder));
    const isCopied = of !== here && existsSync(of);
    if (isCopied && (!twin || twin === run.folder || !existsSync(twin))) return [];
    if (leaving.some((one) => isFrom(note, one))) return [];
    if (!run && !isLocked(lockOf(file))) return [];
    const home = isCopied ? twin : run?.folder;
    const where = home && `${existsSync(home) ? 'of' : 'last seen in'} ${dirname(home)}`;
    const by = run ? `the run "${run.name}" ${where}` : 'a run that is starting';
    return paths.map((path) => ({ by, path: realPath(join(here, path)) }));
  });
}

/** What is needed of the runs that hold `folders`, by any run but those that are `leaving`. */
export function needsOf(store: Store, folders: readonly string[], leaving: readonly Run[] = []): Need[] {
  // The notes come first, since a starting run drops its own only once it is on record.
  const owners = new Set(folders.map((folder) => join(store.folder, relative(store.folder, folder).split(sep)[0]!)));
  const noted = [...owners].flatMap((folder) => notedNeeds(folder, leaving));
  const reached = new Map<string, string[]>();
  const reach = (path: string): string[] => reached.get(path) ?? reached.set(path, reachedFrom(path)).get(path)!;
  const stored = listRuns(store)
    .filter(({ id }) => !leaving.some((run) => run.id === id))
    .flatMap((run) => {
      // Until a lengthening is done, the run may have to be the finished one again.
      const before = run.finish ? listCheckpoints(run.folder).filter(({ step }) => step <= run.finish!.steps) : [];
      const paths = [...pathsNeededBy(store, run, reach), ...before.map(({ folder }) => realPath(folder))];
      return paths.map((path) => ({ by: `the run "${run.name}"`, path }));
    });
  return [...stored, ...noted];
}

/** The first that needs `folder`, or anything in it. */
export function whoNeeds(needs: readonly Need[], folder: string): string | undefined {
  const real = realPath(folder);
  return needs.find(({ path }) => isWithin(real, path))?.by;
}
