// Runs one job in a process of its own, so that a crash or a lack of memory costs only that run.
import { fork } from 'node:child_process';
import type { ChildProcess } from 'node:child_process';
import type { DeviceOptions } from '../device/open.js';
import type { RecipeRequest } from '../recipe/load.js';
import type { RunInputs } from '../store/inputs.js';
import type { RunStatus } from '../store/runs.js';
import type { StoreOptions } from '../store/store.js';

export interface Job {
  run: string;
  group: string;
  request: RecipeRequest;
  /** Of the recipe as the sweep checked it. */
  fingerprint: string;
  /** What the recipe's files held then. */
  inputs: RunInputs;
  resumes: boolean;
  engine: StoreOptions & DeviceOptions;
}

export interface Outcome {
  status: RunStatus;
  error: string | null;
}

export type News = { type: 'warning'; text: string } | { type: 'progress'; stage: string; done: number; total: number };
export type WorkerMessage = News | { type: 'ready' } | ({ type: 'outcome' } & Outcome);

const children = new Set<ChildProcess>();

/** A second Ctrl-C quits the sweep at once, and must not leave its runs behind. */
function killChildren(): void {
  for (const child of children) child.kill('SIGKILL');
}

/** Never rejects. When `signal` aborts, the run saves and comes back `interrupted`. */
export function runInChild(job: Job, onNews: (news: News) => void, signal?: AbortSignal): Promise<Outcome> {
  // Whatever a user's own code prints goes to stderr, since stdout is for the sweep's result.
  const child = fork(new URL('./worker.js', import.meta.url), { execArgv: [], stdio: ['ignore', 2, 2, 'ipc'] });
  if (children.add(child).size === 1) process.on('exit', killChildren);
  const send = (message: Job | 'stop'): void => void child.send(message, () => {});
  const stop = (): void => send('stop');
  let outcome: Outcome | undefined;

  child.on('message', (message: WorkerMessage) => {
    if (message.type === 'ready') {
      if (signal?.aborted) child.disconnect();
      else send(job);
    } else if (message.type === 'outcome') {
      outcome = { status: message.status, error: message.error };
    } else {
      onNews(message);
    }
  });
  signal?.addEventListener('abort', stop);

  return new Promise<Outcome>((resolve) => {
    child.on('error', ({ message }) => resolve({ status: 'failed', error: message }));
    const disconnected = new Promise((done) => child.once('disconnect', done));
    child.on('exit', (code, killedBy) => {
      const stopped = signal?.aborted || killedBy === 'SIGINT';
      const hint = killedBy === 'SIGKILL' ? ' If memory ran out, lower --jobs.' : '';
      const error = `its process ended with ${killedBy ?? `exit code ${code}`}.${hint}`;
      const unreported: Outcome = stopped ? { status: 'interrupted', error: null } : { status: 'failed', error };
      // Its last message may still be on the way.
      void disconnected.then(() => resolve(outcome ?? unreported));
    });
  }).finally(() => {
    signal?.removeEventListener('abort', stop);
    children.delete(child);
    if (children.size === 0) process.off('exit', killChildren);
  });
}
