// What a sweep on Slurm keeps in files, so that any later command can take it up.
//
//   <store>/.slurm/<run>.ticket       where the run's job is, until its results are imported
//   <shared>/<array>/<index>.log      what the job printed
//   <shared>/<array>/<index>/         order.json, which the sweep writes; news.json and store/, which the job does
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import { DiskError } from '../../util/disk.js';
import { codeOf, messageOf, RunError } from '../../util/errors.js';
import { isWithin } from '../../util/real-path.js';
import type { Job, Outcome } from '../child.js';

export interface Ticket {
  run: string;
  group: string;
  fingerprint: string;
  inputs?: Job['inputs'];
  /** Login nodes of several clusters can share one home folder. */
  cluster: string;
  /** The job array's name, which is chosen before it is submitted and never used again. */
  array: string;
  index: number;
  folder: string;
  /** Jobs in a row, before this one, that ended with nothing new saved. */
  stalls: number;
}

export interface Order extends Job {
  /** Relative paths of the request start here. */
  cwd: string;
}

export interface TaskNews {
  /** Of the last stage that took a step. */
  progress?: { stage: string; done: number };
  warnings: string[];
  outcome?: Outcome;
}

const TICKET = '.ticket';

export const ticketFolder = (store: string): string => join(store, '.slurm');
export const storeOf = (folder: string): string => join(folder, 'store');
export const logOf = (folder: string): string => `${folder}.log`;

/** Listing a folder makes an NFS client forget which files it thought were missing. */
export const isListed = (path: string): boolean =>
  existsSync(dirname(path)) && readdirSync(dirname(path)).includes(basename(path));

/** Slurm opens the log before it starts a job. */
export const hasLog = (folder: string): boolean => isListed(logOf(folder));

/** Readers see the old file or the new one. Only its owner may read it, since a --set may hold a secret. */
function writeJson(file: string, value: unknown): void {
  try {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(`${file}.incomplete`, JSON.stringify(value), { mode: 0o600, flush: true });
    renameSync(`${file}.incomplete`, file);
  } catch (error) {
    throw new DiskError(file, error);
  }
}

function readJson<T>(file: string): T | undefined {
  try {
    return JSON.parse(readFileSync(file, 'utf8')) as T;
  } catch (error) {
    // A file that another machine has just replaced can be stale for a moment.
    if (codeOf(error) === 'ENOENT' || codeOf(error) === 'ESTALE') return undefined;
    throw new RunError(`Could not read ${file}: ${messageOf(error)}`);
  }
}

/** Its `folder` will be deleted, so it must be one that a sweep made. */
function readTicket(file: string): Ticket | undefined {
  const ticket = readJson<Ticket | null>(file);
  if (ticket === undefined) return undefined;
  const { run, array, index } = ticket ?? {};
  const folder = resolve(dirname(file), String(ticket?.folder));
  if (basename(file) === run + TICKET && folder.endsWith(sep + join(`${array}`, `${index}`)))
    return { ...ticket!, folder };
  throw new RunError(`${file} is damaged. Once its job has ended, import the job's store and delete this file.`);
}

/** By run. */
export function readTickets(store: string): Map<string, Ticket> {
  const folder = ticketFolder(store);
  const names = existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith(TICKET)) : [];
  const tickets = names.flatMap((name) => readTicket(join(folder, name)) ?? []);
  return new Map(tickets.map((ticket) => [ticket.run, ticket]));
}

/** A job's folder inside the store is relative, or a copy of the store would delete the original's. */
export function writeTicket(store: string, ticket: Ticket): void {
  const home = ticketFolder(store);
  const folder = isWithin(home, ticket.folder) ? relative(home, ticket.folder) : ticket.folder;
  writeJson(join(home, ticket.run + TICKET), { ...ticket, folder });
}

/** With its job's folder. The log stays. */
export function removeTicket(store: string, { run, folder }: Ticket): void {
  rmSync(join(ticketFolder(store), run + TICKET), { force: true });
  rmSync(folder, { recursive: true, force: true });
}

export const writeOrder = (folder: string, order: Order): void => writeJson(join(folder, 'order.json'), order);
export const readOrder = (folder: string): Order | undefined => readJson(join(folder, 'order.json'));

export const writeNews = (folder: string, news: TaskNews): void => writeJson(join(folder, 'news.json'), news);

/** One job's damaged news must not stop the following of all. Slurm's state and the job's store still say how it ended. */
export function readNews(folder: string): TaskNews {
  try {
    return { warnings: [], ...readJson<Partial<TaskNews>>(join(folder, 'news.json')) };
  } catch {
    return { warnings: [] };
  }
}
