// Tracks a run as it trains. Another process reads the store and sends, so nothing that a tracker does can hold training up.
import { fork } from 'node:child_process';
import type { TrackerSpec, TrackerType } from '../recipe/track-keys.js';
import type { Run } from '../store/runs.js';
import type { StoreOptions } from '../store/store.js';
import { messageOf } from '../util/errors.js';
import type { Reporter } from '../util/reporter.js';
import { shellWord } from '../util/text.js';
import { within } from '../util/waiting.js';

/** For the last rows, once the run has ended. */
const PATIENCE_SECONDS = 10;

export interface Order extends StoreOptions {
  run: string;
  trackers: TrackerSpec[];
}

/** After `isLast`, nothing more comes of that tracker. */
export type News = { type: TrackerType; isLast: boolean } & ({ address: string } | { failure: string });

/** Returns the way to end it, which never rejects. */
function startSending(order: Order, reporter: Reporter): () => Promise<void> {
  const pending = new Set(order.trackers.map(({ type }) => type));
  const [announced, warned] = [new Set<TrackerType>(), new Set<TrackerType>()];
  // A job on Slurm has a store of its own, which the sweep takes in.
  const flag = order.store === undefined || order.workingCopy ? '' : ` --store ${shellWord(order.store)}`;
  const warn = (type: TrackerType, cause: string): void => {
    if (!warned.has(type))
      reporter.warn(
        `Could not send to ${type}: ${cause}. Training is not affected, and the store has it all. ` +
          `Send it later with: rlr track ${order.run} --to ${type}${flag}`,
      );
    warned.add(type);
  };
  const abandon = (cause: string): void => pending.forEach((type) => warn(type, cause));

  try {
    // Detached, so that Ctrl-C leaves it to send the last steps. It ends when this process does.
    const child = fork(new URL('./worker.js', import.meta.url), { execArgv: [], stdio: 'ignore', detached: true });
    const ended = new Promise<string>((resolve) => {
      child.on('message', (news: News) => {
        const { type, isLast } = news;
        if ('failure' in news) warn(type, news.failure);
        else if (isLast && warned.has(type)) reporter.info(`${type} has the whole run after all: ${news.address}`);
        else if (!announced.has(type) && announced.add(type)) reporter.info(`Tracking in ${type}: ${news.address}`);
        if (isLast) pending.delete(type);
        if (pending.size === 0) resolve('');
      });
      child.on('error', ({ message }) => resolve(message));
      child.on('disconnect', () => resolve('the process that sends has ended'));
    }).then(abandon);
    child.send(order, () => {});
    return async () => {
      child.send('end', () => {});
      const late = () => new Error(`it had not taken the last steps ${PATIENCE_SECONDS} s after the run's end`);
      await within(PATIENCE_SECONDS, () => ended, late).catch((error) => abandon(messageOf(error)));
      pending.clear();
      child.kill('SIGKILL');
      child.unref();
    };
  } catch (error) {
    abandon(messageOf(error));
    return async () => {};
  }
}

/** Sends the run to the trackers of its recipe while `work` trains it and puts its status on record. */
export function tracked<T>(
  { store, workingCopy }: StoreOptions,
  { name, recipe: { track } }: Run,
  reporter: Reporter,
  work: () => Promise<T>,
): Promise<T> {
  if (!track) return work();
  const end = startSending({ store, workingCopy, run: name, trackers: track }, reporter);
  return work().finally(end);
}
