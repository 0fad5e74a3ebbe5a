// Decides what an import does with each run: is it new here, or one that this store has more or less of?
import { stagesOf } from '../../recipe/schema.js';
import { UserError } from '../../util/errors.js';
import { canonicalJson } from '../../util/hash.js';
import { listCheckpoints } from '../checkpoints.js';
import { mapPaths } from '../places.js';
import { checkRunName, isOccupied, listRuns } from '../runs.js';
import type { Run } from '../runs.js';
import { lastStep, readSteps } from '../steps.js';
import type { Store } from '../store.js';

export interface Match {
  theirs: Run;
  /** In this store. */
  name: string;
  group: string | null;
  ours?: Run;
  /** Above 0 if the source is further on, and below 0 if this store is. */
  lead: number;
  /** By the source's stages: the last step up to which the two agree. */
  shared: Map<string, number>;
}

const STATUS_RANK = { running: 0, interrupted: 0, failed: 1, finished: 2 };

const stageNamesOf = ({ recipe }: Run): string[] => stagesOf(recipe).map(({ name }) => name);

/** What resuming, lengthening, migrating and importing all leave alone. */
const birthOf = ({ createdAt, environment, recipe }: Run): string =>
  canonicalJson([createdAt, mapPaths(environment, () => ''), recipe.seed]);

/** An import may have put a prefix before either name. */
const isSameRun = (a: Run, b: Run): boolean =>
  (a.name.endsWith(b.name) || b.name.endsWith(a.name)) && birthOf(a) === birthOf(b);

/** Steps past this one are provisional: a resume drops them. */
function settledStep(store: Store, run: Run): number {
  const last = lastStep(store, run);
  if (run.status === 'finished') return last;
  return listCheckpoints(run.folder).findLast(({ step }) => step <= last)?.step ?? 0;
}

/** Undefined if the run went on in both stores, with different results. */
function compareCopies(store: Store, ours: Run, source: Store, theirs: Run) {
  const shared = new Map<string, number>();
  let extraSteps = 0;
  for (const stage of stageNamesOf(theirs)) {
    const [here, there] = [readSteps(store, ours, stage), readSteps(source, theirs, stage)];
    const parting = there.findIndex(({ metrics }, at) => canonicalJson(metrics) !== canonicalJson(here[at]?.metrics));
    shared.set(stage, there[(parting < 0 ? there.length : parting) - 1]?.step ?? 0);
    extraSteps += there.length - here.length;
  }
  const [here, there] = [settledStep(store, ours), settledStep(source, theirs)];
  if (Math.min(here, there) > shared.get(theirs.recipe.name)!) return undefined;
  // A resume may shorten a run, so the copy with more changes is the later one.
  const changed = (theirs.recipe.changes?.length ?? 0) - (ours.recipe.changes?.length ?? 0);
  const longer = changed || theirs.recipe.train.steps - ours.recipe.train.steps;
  return {
    shared,
    lead: there - here || longer || STATUS_RANK[theirs.status] - STATUS_RANK[ours.status] || extraSteps,
  };
}

/** Looks again, for a run that this store has, once no other process can change it. */
export function rematch(store: Store, ours: Run, source: Store, match: Match): Match {
  const compared = compareCopies(store, ours, source, match.theirs);
  if (!compared) throw new UserError(`"${ours.name}" went on here during the import. Import it again.`);
  return { ...match, ours, ...compared };
}

/** Refuses them all if any name is taken. */
export function matchRuns(store: Store, source: Store, runs: readonly Run[], prefix: string): Match[] {
  const stored = listRuns(store);
  const clashes: string[] = [];
  const matches = runs.map((theirs): Match => {
    // The name is about to be a path, and a store may come from anyone.
    checkRunName(theirs.name);
    const [name, group] = [prefix + theirs.name, theirs.group === null ? null : prefix + theirs.group];
    const copies = stored.filter((run) => isSameRun(run, theirs));
    for (const ours of copies.sort((a, b) => Number(b.name === name) - Number(a.name === name))) {
      const compared = compareCopies(store, ours, source, theirs);
      if (compared) return { theirs, ours, name: ours.name, group: ours.group, ...compared };
    }
    checkRunName(name);
    const holder = stored.find((run) => run.name === name);
    // A run hides a group of its name.
    const hiding = stored.find((run) => run.group === name || run.name === group);
    if (holder && copies.includes(holder)) clashes.push(`"${name}" went on in both stores, with different results`);
    else if (holder) clashes.push(`another run here is named "${name}"`);
    else if (isOccupied(store, name)) clashes.push(`this store's folder has a "${name}" that is no run`);
    else if (hiding && !runs.some((run) => isSameRun(run, hiding)))
      clashes.push(`"${hiding.group === name ? name : group}" would name both a run and a group`);
    return { theirs, name, group, lead: 1, shared: new Map(stageNamesOf(theirs).map((stage) => [stage, 0])) };
  });
  if (clashes.length === 0) return matches;
  throw new UserError(
    `${[...new Set(clashes)].join('; ')}. Nothing of this store was imported. ` +
      `Give its runs other names with ${prefix ? 'another --prefix' : '--prefix, such as --prefix other-'}.`,
    { file: source.folder },
  );
}
