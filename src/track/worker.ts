// The process that sends a run to its trackers as it trains. See live.ts.
import { setTimeout as sleep } from 'node:timers/promises';
import type { TrackerSpec } from '../recipe/track-keys.js';
import { Store } from '../store/store.js';
import { messageOf } from '../util/errors.js';
import { mayPass } from '../util/retry.js';
import type { News, Order } from './live.js';
import { Sender } from './sender.js';

/** W&B limits its clients' requests, and its own client sends this often. */
const EVERY_MS = { tensorboard: 2000, mlflow: 5000, wandb: 15_000 };
const AFTER_FAILURE_MS = 60_000;

const ending = new AbortController();
const tell = (news: News): void => void process.send!(news, () => {});

async function follow({ run, ...where }: Order, spec: TrackerSpec): Promise<void> {
  const sender = new Sender(new Store(where, 'read'), run, spec);
  for (let round = 1; ; round++) {
    const ends = ending.signal.aborted;
    const result = await sender.sync(ends, { retries: 2, withinMs: 5000 });
    // A refusal, as of a wrong key, would only be repeated.
    const isLast = ends || ('failure' in result && !mayPass(result));
    if (isLast) sender.close();
    tell({ type: spec.type, isLast, ...result });
    if (isLast) return;
    // The first points show sooner.
    const usual = Math.min(1000 * round, EVERY_MS[spec.type]);
    const pause = mayPass(result) ? Math.max(result.waitMs, AFTER_FAILURE_MS) : usual;
    await sleep(pause, undefined, { signal: ending.signal }).catch(() => {});
  }
}

// Slurm signals every process of a job, and the run then still saves and ends this one.
process.on('SIGTERM', () => {}).on('disconnect', () => process.kill(process.pid, 'SIGKILL'));
process.on('message', (message: Order | 'end') => {
  if (message === 'end') return ending.abort();
  for (const spec of message.trackers)
    follow(message, spec).catch((error) => tell({ type: spec.type, isLast: true, failure: messageOf(error) }));
});
