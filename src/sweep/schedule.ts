// How many runs go at once, and the queue that runs them.
import { setMaxListeners } from 'node:events';
import { availableCores } from '../device/cpu/machine.js';
import type { DeviceOptions } from '../device/open.js';
import { memoryBudget } from '../policy/memory.js';
import { withStore } from '../store/store.js';
import { formatBytes } from '../util/bytes.js';
import { range } from '../util/collections.js';
import { messageOf } from '../util/errors.js';
import { sum } from '../util/numbers.js';
import type { Supervision } from '../util/reporter.js';
import { runInChild } from './child.js';
import type { Job, News, Outcome } from './child.js';
import { firstStepOf, refillSlot, toJob } from './slots.js';
import type { Slot } from './slots.js';

export interface Demand {
  runs: number;
  /** Bytes, for the hungriest run. */
  expectedPeak: number;
  onProcessor: boolean;
  /** On a GPU, it is that memory which the runs share. */
  gpuBytes?: number;
}

/** `threads` is for the whole sweep, and comes back as each run's share. */
export function shareMachine(
  { runs, expectedPeak, onProcessor, gpuBytes }: Demand,
  { jobs: asked, threads = availableCores(), reporter }: DeviceOptions & Supervision & { jobs?: number },
  budget = memoryBudget(undefined, gpuBytes ? { gpu: { bytes: gpuBytes } } : {}),
): { jobs: number; threads: number } {
  const fitting = Math.max(1, Math.floor(budget / expectedPeak));
  const jobs = Math.max(1, Math.min(runs, asked ?? (onProcessor ? Math.min(threads, fitting) : 1)));
  if (jobs > fitting) {
    reporter.warn(
      `${jobs} runs at once may need ${formatBytes(jobs * expectedPeak)} of ${gpuBytes ? 'GPU ' : ''}memory, and the budget is ${formatBytes(budget)}.`,
    );
  }
  return { jobs, threads: Math.max(1, Math.floor(threads / jobs)) };
}

/** Another sweep may have the same slots, so the store is asked again before each run, and after one that fails. */
async function runSlot(
  planned: Slot,
  engine: Job['engine'],
  onNews: (news: News) => void,
  { reporter, signal }: Supervision,
): Promise<Outcome> {
  const lookAgain = (): Promise<Slot> => withStore(engine, 'read', (store) => refillSlot(store, planned));
  const leave = ({ standing }: Slot): Outcome => ({ status: standing!.status, error: null });
  try {
    const slot = await lookAgain();
    if (slot.action === 'skip') return leave(slot);
    reporter.info(`${slot.standing ? 'Resuming' : 'Starting'} ${slot.run}.`);
    const outcome = await runInChild(toJob(slot, engine), onNews, signal);
    if (outcome.status !== 'failed') return outcome;
    const after = await lookAgain();
    return after.action === 'skip' ? leave(after) : outcome;
  } catch (error) {
    return { status: 'failed', error: messageOf(error) };
  }
}

/** By run. One that was never started, because of Ctrl-C, has no outcome. */
export async function runQueue(
  queue: readonly Slot[],
  engine: Job['engine'],
  atOnce: number,
  { reporter, signal }: Supervision,
): Promise<Map<string, Outcome>> {
  const outcomes = new Map<string, Outcome>();
  if (queue.length === 0) return outcomes;
  const stepsOf = ({ variant }: Slot): number => variant.recipe.train.steps;
  const reached = new Map(queue.map((slot) => [slot.run, firstStepOf(slot)]));
  const activity = reporter.start('sweep', sum(queue.map(stepsOf)), 'steps', sum(reached.values()));
  const showProgress = (details: Record<string, string> = {}): void =>
    activity.update(sum(reached.values()), { runs: `${outcomes.size}/${queue.length}`, ...details });
  const warned = new Set<string>();

  const hear = ({ run, variant }: Slot, news: News): void => {
    if (news.type === 'warning') {
      if (!warned.has(news.text)) reporter.warn(`${run}: ${news.text}`);
      warned.add(news.text);
    } else if (news.stage === variant.recipe.name) {
      reached.set(run, news.done);
      showProgress();
    } else {
      showProgress({ [`stage ${news.stage}`]: `${news.done}/${news.total}` });
    }
  };
  const waiting = [...queue];
  const work = async (): Promise<void> => {
    for (let slot; !signal?.aborted && (slot = waiting.shift());) {
      const { status, error } = await runSlot(slot, engine, hear.bind(null, slot), { reporter, signal });
      outcomes.set(slot.run, { status, error });
      // The steps that this sweep will never take must not count as time left.
      if (status !== 'interrupted') reached.set(slot.run, stepsOf(slot));
      const said = status === 'running' ? 'is running in another process' : status;
      reporter.info(`${slot.run} ${said}${error === null ? '.' : `: ${error}`}`);
      showProgress();
    }
  };
  // Each child listens to the signal, and Node warns at more than ten listeners.
  if (signal) setMaxListeners(0, signal);
  await Promise.all(range(atOnce).map(work));
  activity.finish();
  return outcomes;
}
