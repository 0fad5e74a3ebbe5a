import { existsSync, readdirSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Change } from '../recipe/change-keys.js';
import type { Recipe } from '../recipe/schema.js';
import { withoutSecrets } from '../recipe/secrets.js';
import { UserError } from '../util/errors.js';
import { isLocked, tryLock } from '../util/lock.js';
import type { Lock } from '../util/lock.js';
import { hideSecrets } from '../util/secrets.js';
import { suggest } from '../util/suggest.js';
import type { StageInputs } from './inputs.js';
import { follow, followUnplaced, fromStored, locationOf, mapPaths, pathsIn, placeOf, toStored } from './places.js';
import type { Place, Relocate } from './places.js';
import { LOCK_FILE } from './store.js';
import type { Store } from './store.js';

export type RunStatus = 'running' | 'finished' | 'interrupted' | 'failed';

export interface NewRun {
  group: string | null;
  recipe: Recipe;
  /** By stage name. */
  inputs: Record<string, StageInputs>;
  environment: Record<string, string | number>;
  /** By the name that a part gave it: the step of each run that serves as a model. */
  pinned?: Record<string, number>;
}

/** While a finished run is being lengthened: all that makes it the finished run again. */
export interface Finish extends Pick<NewRun, 'inputs'> {
  /** Its last step. */
  steps: number;
  /** How many its recipe had. */
  changes: number;
  weightsSha256: string;
}

/** What a lengthening had done when it failed. Its rows and checkpoints are kept under other names. */
export interface SetAside extends Pick<NewRun, 'inputs'> {
  /** The length that it was to reach, and its latest checkpoint. */
  steps: number;
  saved: number;
  changes: Change[];
  evaluations: { step: number; id: number; weights: string }[];
}

export interface Run extends NewRun {
  id: number;
  name: string;
  folder: string;
  status: RunStatus;
  error: string | null;
  weightsSha256: string | null;
  createdAt: string;
  /** Where its project is now. The paths of `recipe` are absolute, and lead there. */
  project: string;
  /** Likewise for a path that was stored elsewhere for this run. */
  relocate: Relocate;
  finish?: Finish;
  setAside?: SetAside;
}

type RunRow = Pick<Run, 'id' | 'name' | 'group' | 'status' | 'error' | 'weightsSha256' | 'createdAt'> &
  Record<'recipe' | 'inputs' | 'environment', string>;

/** The column `environment` holds these too. */
type Notes = Pick<Run, 'pinned' | 'finish' | 'setAside'> & { place?: Place };

const SELECT_RUNS = `SELECT id, name, group_name AS "group", status, error, recipe, inputs, environment,
  weights_sha256 AS weightsSha256, created_at AS createdAt FROM runs`;
// Long enough to outlast a reader that is only checking whether the run is alive.
const LOCK_PATIENCE_MS = 1000;

const lockPath = (folder: string): string => join(folder, LOCK_FILE);

function toRun(store: Store, row: RunRow): Run {
  const folder = join(store.folder, row.name);
  // A process that was killed could not record it, but it no longer holds its lock.
  const status = row.status === 'running' && !isLocked(lockPath(folder)) ? 'interrupted' : row.status;
  const { place, pinned, finish, setAside, ...environment } = JSON.parse(row.environment) as Notes;
  const stored = { recipe: JSON.parse(row.recipe) as Recipe, environment };
  const before = place ? fromStored(stored, place) : stored;
  const { project, relocate } = place
    ? follow(place, store, pathsIn(before))
    : { project: dirname(locationOf(store)), relocate: followUnplaced(store, row) };
  const inputs = JSON.parse(row.inputs) as Run['inputs'];
  return { ...row, ...mapPaths(before, relocate), folder, status, inputs, project, relocate, pinned, finish, setAside };
}

/** The columns that `toRun` reads paths and notes from. */
export function pathColumns(
  store: Store,
  run: NewRun & Pick<Run, 'project' | 'finish' | 'setAside'>,
): Record<'recipe' | 'environment', string> {
  const { pinned, finish, setAside } = run;
  const place = placeOf(store, run.project);
  const notes: Notes = { place, pinned, finish, setAside };
  return {
    recipe: JSON.stringify(toStored(run.recipe, place)),
    environment: JSON.stringify({ ...toStored(run.environment, place), ...notes }),
  };
}

/** Oldest first. */
export function listRuns(store: Store): Run[] {
  return store
    .sql<RunRow>(`${SELECT_RUNS} ORDER BY id`)
    .all()
    .map((row) => toRun(store, row));
}

export function findRun(store: Store, name: string): Run | undefined {
  const row = store.sql<RunRow>(`${SELECT_RUNS} WHERE name = ?`).get(name);
  return row && toRun(store, row);
}

export function requireRun(store: Store, name: string): Run {
  const run = findRun(store, name);
  if (run) return run;
  const names = store.sql<string>('SELECT name FROM runs ORDER BY id DESC').pluck().all();
  throw new UserError(`no run is named "${name}" in ${store.folder}.${suggest(name, names)}`);
}

/** A name becomes a folder, and is typed into shells. */
export function checkRunName(name: string): void {
  if (/^[\p{L}\p{N}_][\p{L}\p{N}_.,+=@-]{0,119}$/u.test(name) && !/^rlr\.db/i.test(name)) return;
  throw new UserError(
    `"${name}" cannot name a run: use up to 120 letters, digits and _.,+=@- and start with a letter or a digit.`,
  );
}

export const nameFrom = (text: string): string =>
  text.replace(/[^\p{L}\p{N}_+]+/gu, '-').replace(/^[-+]+/, '') || 'run';

/** A kill while a run is being created can leave its folder and lock with no row. Some file systems ignore case. */
export function isOccupied(store: Store, name: string): boolean {
  const folder = join(store.folder, name);
  if (!existsSync(folder)) return false;
  if (!statSync(folder).isDirectory() || readdirSync(folder).some((entry) => entry !== LOCK_FILE)) return true;
  return listRuns(store).some((run) => run.name.toLowerCase() === name.toLowerCase());
}

export function requireFreeName(store: Store, name: string): void {
  checkRunName(name);
  if (findRun(store, name))
    throw new UserError(`a run named "${name}" exists. Choose another --name, or continue it with: rlr resume ${name}`);
  if (isOccupied(store, name))
    throw new UserError(`${join(store.folder, name)} exists, but is not a run of this store. Choose another --name.`);
}

/** Creates a run and takes its lock. With no `name`, it is called `<stem>-<the first free number>`. */
export function createRun(
  store: Store,
  naming: { name?: string; stem: string },
  run: NewRun,
): { run: Run; lock: Lock } {
  return store.transaction(() => {
    const isTaken = (name: string): boolean => findRun(store, name) !== undefined || isOccupied(store, name);
    const stem = nameFrom(naming.stem).slice(0, 100);
    let name = naming.name ?? `${stem}-1`;
    for (let number = 2; naming.name === undefined && isTaken(name); number++) name = `${stem}-${number}`;
    requireFreeName(store, name);

    const columns = pathColumns(store, { ...run, recipe: withoutSecrets(run.recipe), project: process.cwd() });
    const json = [columns.recipe, JSON.stringify(run.inputs), columns.environment];
    store
      .sql(
        `INSERT INTO runs (name, group_name, status, recipe, inputs, environment, created_at) VALUES (?, ?, 'running', ?, ?, ?, ?)`,
      )
      .run(name, run.group, ...json, new Date().toISOString());
    const lock = lockRun({ name, folder: join(store.folder, name) });
    return { run: findRun(store, name)!, lock };
  });
}

export function lockRun({ name, folder }: Pick<Run, 'name' | 'folder'>): Lock {
  const lock = tryLock(lockPath(folder), LOCK_PATIENCE_MS);
  if (!lock) throw new UserError(`the run "${name}" is still running in another process.`);
  return lock;
}

export function setStatus(store: Store, run: Run, status: RunStatus, error: string | null = null): void {
  store.sql('UPDATE runs SET status = ?, error = ? WHERE id = ?').run(status, error && hideSecrets(error), run.id);
}

export function setWeights(store: Store, run: Run, sha256: string): void {
  store.sql('UPDATE runs SET weights_sha256 = ? WHERE id = ?').run(sha256, run.id);
}

export const withLength = (recipe: Recipe, steps: number): Recipe =>
  ({ ...recipe, train: { ...recipe.train, steps } }) as Recipe;

/** Stores its recipe and its notes. If it has moved, `settle` comes first. */
export function rewriteRun(store: Store, run: Run): void {
  store
    .sql('UPDATE runs SET recipe = @recipe, environment = @environment WHERE id = @id')
    .run({ ...pathColumns(store, run), id: run.id });
}

export function setInputs(store: Store, run: Run, inputs: Run['inputs']): void {
  store.sql('UPDATE runs SET inputs = ? WHERE id = ?').run(JSON.stringify(inputs), run.id);
}
