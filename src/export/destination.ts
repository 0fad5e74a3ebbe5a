// Where an export goes. It is written beside its place and moved in when whole, and never replaces anything.
import { existsSync, lstatSync, mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync, statSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { codeOf, messageOf, RunError, UserError } from '../util/errors.js';
import { isLocked, tryLock } from '../util/lock.js';
import { cachePath } from '../util/paths.js';

const DRAFT = '.rlr-export-';
const USERS_FAULT = ['EACCES', 'EEXIST', 'ENAMETOOLONG', 'ENOTDIR', 'ENOTEMPTY', 'EROFS'];

export interface Destination {
  path: string;
  /** The one file of the draft that `path` names. Otherwise `path` is a folder that gets all. */
  only?: string;
}

export interface ExportedFile {
  path: string;
  bytes: number;
}

function explain(error: unknown, path: string): unknown {
  const code = codeOf(error);
  if (code === undefined) return error;
  const problem = `could not write ${path}: ${messageOf(error)}`;
  return USERS_FAULT.includes(code) ? new UserError(problem) : new RunError(problem);
}

export function requireVacant({ path, only }: Destination): void {
  try {
    if (!lstatSync(path, { throwIfNoEntry: false })) return;
    const isFolder = statSync(path, { throwIfNoEntry: false })?.isDirectory();
    if (!only && isFolder && readdirSync(path).every((name) => name.startsWith(DRAFT))) return;
  } catch (error) {
    throw explain(error, path);
  }
  throw new UserError(`${path} already exists, and is left as it is. Give --out a new name, or an empty folder.`);
}

/** Those of exports that were killed. A draft is locked before it gets its `files`. */
function removeAbandonedDrafts(parent: string): void {
  for (const name of readdirSync(parent).filter((entry) => entry.startsWith(DRAFT))) {
    const [draft, lock] = [join(parent, name), join(parent, name, 'lock')];
    if (existsSync(join(draft, 'files')) && existsSync(lock) && !isLocked(lock))
      rmSync(draft, { recursive: true, force: true });
  }
}

async function flushFiles(folder: string): Promise<ExportedFile[]> {
  const files: ExportedFile[] = [];
  for (const path of readdirSync(folder, { recursive: true, encoding: 'utf8' }).sort()) {
    const found = statSync(join(folder, path));
    if (!found.isFile()) continue;
    const file = await open(join(folder, path), 'r+');
    await file.sync().finally(() => file.close());
    files.push({ path, bytes: found.size });
  }
  return files;
}

/** An empty folder that exists may be a mounted volume or a shell's own, so it is filled rather than replaced. */
function fill(folder: string, from: string): void {
  // Nothing loads a folder until its config is there.
  const isLast = (name: string): number => Number(/^(adapter_)?config\.json$/.test(name));
  for (const name of readdirSync(from).sort((a, b) => isLast(a) - isLast(b)))
    renameSync(join(from, name), join(folder, name));
}

/** Gives `use` an empty folder inside `parent`, which goes when it ends, or after a kill with the next export. */
async function withDraft<T>(parent: string, use: (folder: string) => Promise<T>, path = parent): Promise<T> {
  try {
    mkdirSync(parent, { recursive: true });
    removeAbandonedDrafts(parent);
    const draft = mkdtempSync(join(parent, DRAFT));
    const lock = tryLock(join(draft, 'lock'));
    try {
      mkdirSync(join(draft, 'files'));
      return await use(join(draft, 'files'));
    } finally {
      lock?.release();
      rmSync(draft, { recursive: true, force: true });
    }
  } catch (error) {
    throw explain(error, path);
  }
}

/** Returns the files, by their absolute paths. With no destination they are not kept, and their paths are relative. */
export function publish(
  destination: Destination | undefined,
  write: (folder: string) => Promise<void>,
): Promise<ExportedFile[]> {
  if (!destination) return withDraft(cachePath('exports'), (folder) => write(folder).then(() => flushFiles(folder)));
  const { path, only } = destination;
  const inPlace = !only && existsSync(path);
  const moveIn = async (folder: string): Promise<ExportedFile[]> => {
    await write(folder);
    const files = await flushFiles(folder);
    requireVacant(destination);
    if (inPlace) fill(path, folder);
    else renameSync(join(folder, only ?? ''), path);
    if (only) return [{ path, bytes: statSync(path).size }];
    return files.map((file) => ({ ...file, path: join(path, file.path) }));
  };
  return withDraft(inPlace ? path : dirname(path), moveIn, path);
}
