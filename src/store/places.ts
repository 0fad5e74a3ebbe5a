// A run's paths are stored relative to its project, and followed when the project or the store has moved.
import { existsSync, statSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, relative, sep } from 'node:path';
import Database from 'better-sqlite3';
import { isRecord } from '../util/collections.js';
import { isWithin, realPath } from '../util/real-path.js';
import { DATABASE_FILE } from './store.js';
import type { Store } from './store.js';

const PROJECT = '<project>';
/** A secret that was left out names the file to read it from. */
const SECRET_SOURCE = /(?<=\(secret: RLR_SECRET_\w+(?: \w{4})? in ).+(?=\)$)/s;

/** Where things were when a run's paths were written. */
export interface Place {
  /** The folder that `rlr train` ran in. */
  project: string;
  /** Stays the same when that folder is renamed, and is another for a copy. */
  inode: string;
  store: string;
}

/** From where a file was to where it is. */
export type Relocate = (path: string) => string;

/** A copy with `change` applied to each path. */
export function mapPaths<Value>(value: Value, change: (path: string) => string): Value {
  if (typeof value === 'string') {
    if (isAbsolute(value) || value.startsWith(PROJECT + sep)) return change(value) as Value;
    return value.endsWith(')') ? (value.replace(SECRET_SOURCE, (file) => mapPaths(file, change)) as Value) : value;
  }
  if (Array.isArray(value)) return value.map((item: unknown) => mapPaths(item, change)) as Value;
  if (!isRecord(value)) return value;
  const copy: Record<string, unknown> = { ...value };
  for (const key of Object.keys(copy)) copy[key] = mapPaths(copy[key], change);
  return copy as Value;
}

export function pathsIn(value: unknown): string[] {
  const paths = new Set<string>();
  mapPaths(value, (path) => (paths.add(path), path));
  return [...paths];
}

export const swapFolder = (path: string, from: string, to: string): string =>
  isWithin(from, path) ? join(to, path.slice(from.length)) : path;

// Any text that begins with a slash lies in the root folder, so that is no project.
const holds = (folder: string, path: string): boolean => folder !== sep && isWithin(folder, path);

export const toStored = <Value>(value: Value, { project }: Place): Value =>
  mapPaths(value, (path) => (holds(project, path) ? PROJECT + sep + path.slice(project.length + sep.length) : path));

export const fromStored = <Value>(value: Value, { project }: Place): Value =>
  mapPaths(value, (path) => (isAbsolute(path) ? path : (project + path.slice(PROJECT.length)).replace(/\/$/, '')));

/** A path may end in the name of an export or of a split, as `rewards.py:score` does. */
export const exists = (path: string): boolean => existsSync(path) || existsSync(path.replace(/:[^/]+$/, ''));

export const ancestorsOf = (path: string): string[] =>
  dirname(path) === path ? [] : [dirname(path), ...ancestorsOf(dirname(path))];

/** Numbers are used again, so it takes the time of birth too. */
function inodeOf(folder: string): string {
  const stats = existsSync(folder) ? statSync(folder, { bigint: true }) : undefined;
  return stats?.birthtimeNs ? `${stats.ino} ${stats.birthtimeNs}` : '';
}

/** `runs` may be a link to another disk, and it is the link that travels with the project. */
export const locationOf = ({ folder }: Store): string => join(realPath(dirname(folder)), basename(folder));

export const placeOf = (store: Store, project: string): Place => ({
  project,
  inode: inodeOf(project),
  store: locationOf(store),
});

/** The largest folder that can have moved with the store, before and after: what is left without their common ending. */
function movedFolder(from: string, to: string): [string, string] {
  while (basename(from) === basename(to) && dirname(from) !== sep && dirname(to) !== sep)
    [from, to] = [dirname(from), dirname(to)];
  return [from, to];
}

/** Finds the project of a run that was `before` somewhere, and names `paths`. */
export function follow(before: Place, store: Store, paths: readonly string[]): { project: string; relocate: Relocate } {
  const now = locationOf(store);
  const isProject = (folder: string): boolean => before.inode !== '' && inodeOf(folder) === before.inode;
  const stayed = isProject(before.project);
  if (stayed && now === before.store) return { project: before.project, relocate: (path) => path };

  const renamed = stayed ? undefined : ancestorsOf(join(process.cwd(), '_')).find(isProject);
  const [from, to] = movedFolder(before.store, now);
  const beside = (path: string): string => swapFolder(path, from, to);
  const isOwn = (path: string): boolean => holds(before.project, path) || holds(dirname(before.store), path);
  const files = paths.filter((path) => isOwn(path) && !isWithin(before.store, path));
  const leftBehind = stayed && !existsSync(before.store);
  // One file that came along shows that its folder did, so a file that a copy lacks is missing, not the original's.
  const cameAlong = files
    .filter((path) => beside(path) !== path && exists(beside(path)))
    .map((path) => ancestorsOf(path).find((folder) => isWithin(folder, before.store))!);

  const relocate: Relocate = (path) => {
    if (isWithin(before.store, path)) return now === before.store ? path : swapFolder(path, before.store, store.folder);
    if (renamed !== undefined && holds(before.project, path)) return swapFolder(path, before.project, renamed);
    if (leftBehind && exists(path)) return path;
    if (isOwn(path) && cameAlong.some((folder) => holds(folder, path))) return beside(path);
    if (!isOwn(path) && isOwn(realPath(path))) return relocate(realPath(path));
    return exists(beside(path)) && (isOwn(path) || !exists(path)) ? beside(path) : path;
  };
  const keptFiles = leftBehind || files.some((path) => holds(before.project, path) && relocate(path) === path);
  return { project: renamed ?? (keptFiles ? before.project : beside(before.project)), relocate };
}

interface Birth {
  id: number;
  name: string;
  createdAt: string;
}

/** Whether `folder` is another store with this very row, as the original of a copy is. */
function isTwin(folder: string, store: Store, { id, name, createdAt }: Birth): boolean {
  if (!existsSync(join(folder, name)) || realPath(folder) === realPath(store.folder)) return false;
  let database: Database.Database | undefined;
  try {
    database = new Database(join(folder, DATABASE_FILE), { readonly: true });
    return !!database.prepare('SELECT 1 FROM runs WHERE (id, name, created_at) = (?, ?, ?)').get(id, name, createdAt);
  } catch {
    return false;
  } finally {
    database?.close();
  }
}

/**
 * For a run that has no place on record. A path is followed to the store's side if the folder that held it is gone, or
 * holds the store that this one is a copy of.
 */
export function followUnplaced(store: Store, run: Birth): Relocate {
  const home = dirname(locationOf(store));
  return (path) => {
    if (holds(home, path) && exists(path)) return path;
    for (const folder of ancestorsOf(path).reverse()) {
      const here = [home, store.folder].map((now) => join(now, relative(folder, path))).find(exists);
      if (here && (!existsSync(folder) || isTwin(join(folder, basename(store.folder)), store, run))) return here;
    }
    return path;
  };
}
