// Gives each run a folder and a store of its own, and hands them to sbatch as one job array.
import { randomBytes } from 'node:crypto';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import type { DeviceOptions } from '../../device/open.js';
import { mergeSnapshot } from '../../store/import/import.js';
import { withSnapshot, withWorkingCopy } from '../../store/import/snapshot.js';
import { hasMemo } from '../../store/memo.js';
import { stagesOf } from '../../recipe/schema.js';
import { runNamedIn, runNameOf } from '../../store/model-names.js';
import { withStore } from '../../store/store.js';
import { DiskError } from '../../util/disk.js';
import { RunError, UserError } from '../../util/errors.js';
import { packagePath } from '../../util/paths.js';
import { silentReporter } from '../../util/reporter.js';
import { toJob } from '../slots.js';
import type { Slot } from '../slots.js';
import { readQueue, slurm } from './commands.js';
import { hasLog, removeTicket, storeOf, ticketFolder, writeOrder, writeTicket } from './files.js';
import type { Ticket } from './files.js';

export interface SubmitOptions extends DeviceOptions {
  /** Options for sbatch, each as `--name` or `--name=value`. */
  sbatch?: readonly string[];
  /** A folder that every node sees, for the jobs' stores and logs. By default, `.slurm` in the store. */
  shared?: string;
  jobs?: number;
}

/** Slurm's default MaxArraySize allows no more. */
export const MOST_TASKS = 1000;
/** The same for every sweep. Whatever the user typed reaches a job as JSON. */
const SCRIPT = '#!/bin/sh\nexec "$1" "$2" "$3/$SLURM_ARRAY_TASK_ID"\n';
const RESERVED: Record<string, string> = {
  array: 'To limit the runs at once, give --jobs.',
  'job-name': 'rlr finds its jobs by their name.',
  output: 'The logs go to the --shared folder.',
  wrap: 'rlr writes the batch script.',
  wait: 'rlr follows the jobs itself.',
  'test-only': 'Give --dry-run.',
  clusters: 'Name another cluster in SLURM_CLUSTERS.',
};

export function checkSubmitOptions({ sbatch = [] }: SubmitOptions): void {
  for (const option of sbatch) {
    const refuse = (problem: string): UserError => new UserError(problem, { file: `--sbatch ${option}` });
    const name = /^--([a-z][a-z-]*)(=|$)/.exec(option)?.[1];
    if (name === undefined)
      throw refuse('give one long option at a time, with its value after =, such as --time=4:00:00.');
    // sbatch takes any start of a name.
    const reserved = Object.keys(RESERVED).find((whole) => whole.startsWith(name));
    if (reserved) throw refuse(`a sweep cannot pass on --${reserved}. ${RESERVED[reserved]}`);
  }
}

/** The variables that stand for reserved options, and that rlr's own options do not override. */
export function checkSubmitEnvironment(): void {
  for (const option of ['wait', 'clusters']) {
    const variable = `SBATCH_${option.toUpperCase()}`;
    if (process.env[variable] !== undefined)
      throw new UserError(`unset this for a sweep. ${RESERVED[option]}`, { file: variable });
  }
}

/** Of two, sbatch takes the later, so the user's replace the defaults. */
export function sbatchOptions({ sbatch = [], threads = 1 }: SubmitOptions): string[] {
  return ['--nodes=1', '--ntasks=1', `--cpus-per-task=${threads}`, '--requeue', '--signal=B:USR2@120', ...sbatch];
}

/** A job cannot open the sweep's store, so its own starts with the run to resume, those that it names, and the memo. */
async function seedStores(store: string, slots: readonly Slot[], tickets: readonly Ticket[]): Promise<void> {
  const { needed, memo } = await withStore({ store }, 'read', (own) => ({
    memo: hasMemo(own),
    needed: slots.map(({ run, variant }) => {
      const named = Object.values(variant.inputs).flatMap(({ code }) => Object.keys(code));
      const started = stagesOf(variant.recipe).flatMap(({ model }) => runNameOf(model) ?? []);
      const found = new Set([run, ...named, ...started].flatMap((name) => runNamedIn(own, name)?.name ?? []));
      // `run@0` may be a model of a run before that one.
      for (const one of found)
        for (const name of Object.keys(runNamedIn(own, one)?.pinned ?? {}))
          found.add(runNamedIn(own, name)?.name ?? one);
      return [...found];
    }),
  }));
  if (!memo && needed.every((runs) => runs.length === 0)) return;
  await withSnapshot(store, async (source, file) => {
    for (const { folder, index } of tickets) {
      const merge = { only: needed[index]!, link: true, reporter: silentReporter };
      await withWorkingCopy(storeOf(folder), (workingCopy) =>
        withStore({ store: storeOf(folder), workingCopy }, 'write', (own) => mergeSnapshot(own, source, file, merge)),
      );
    }
  });
}

/** Returns the array's id. `stalls` is by run. */
export async function submitArray(
  store: string,
  slots: readonly Slot[],
  stalls: ReadonlyMap<string, number>,
  options: SubmitOptions & { cluster: string },
): Promise<{ id: string; home: string }> {
  const array = `rlr-${slots[0]!.variant.group.replace(/[^\w.+=-]/g, '_').slice(0, 32)}-${randomBytes(4).toString('hex')}`;
  const home = resolve(options.shared ?? ticketFolder(store), array);
  if (home.includes('\\'))
    throw new UserError(`Slurm cannot keep logs in ${dirname(home)}, for its backslash. Name another with --shared.`);
  try {
    mkdirSync(home, { recursive: true });
  } catch (error) {
    throw new DiskError(dirname(home), error);
  }
  const tickets = slots.map(({ run, variant: { group, fingerprint, inputs } }, index): Ticket => {
    const place = { cluster: options.cluster, array, index, folder: join(home, `${index}`) };
    return { run, group, fingerprint, inputs, ...place, stalls: stalls.get(run) ?? 0 };
  });
  const withdraw = (): void => {
    for (const ticket of tickets) removeTicket(store, ticket);
    rmSync(home, { recursive: true, force: true });
  };
  try {
    for (const { folder, index } of tickets)
      writeOrder(folder, { ...toJob(slots[index]!, { device: options.device }), cwd: process.cwd() });
    for (const { folder } of tickets) mkdirSync(storeOf(folder));
    writeFileSync(join(home, 'job.sh'), SCRIPT);
    await seedStores(store, slots, tickets);
    // Before sbatch, so that a kill cannot leave jobs that nothing knows of.
    for (const ticket of tickets) writeTicket(store, ticket);
  } catch (error) {
    withdraw();
    throw error;
  }
  try {
    const printed = await slurm('sbatch', [
      ...sbatchOptions(options),
      '--open-mode=append',
      '--parsable',
      `--job-name=${array}`,
      `--array=0-${slots.length - 1}${options.jobs ? `%${options.jobs}` : ''}`,
      `--output=${home.replaceAll('%', '%%')}/%a.log`,
      ...[join(home, 'job.sh'), process.execPath, packagePath('dist/cli/slurm-task.js'), home],
    ]);
    const id = /^(\d+)(;.*)?$/m.exec(printed)?.[1];
    if (id === undefined) throw new RunError(`sbatch named no job. It printed: ${printed.trim().split('\n')[0]}`);
    return { id, home };
  } catch (error) {
    // An sbatch that timed out may have been heard all the same. A job that no node can serve is listed, as failed.
    const queue = await readQueue().catch(() => undefined);
    if (queue && (queue(array, 0)?.ended ?? true) && !hasLog(tickets[0]!.folder)) withdraw();
    throw error;
  }
}
