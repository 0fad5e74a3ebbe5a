// `rlr show --follow`: a run's new steps and evaluations, until it ends.
import { setTimeout as sleep } from 'node:timers/promises';
import { findRun } from '../store/runs.js';
import type { StepRecord } from '../store/steps.js';
import { withStore } from '../store/store.js';
import type { StoreOptions } from '../store/store.js';
import { Interrupted, RunError } from '../util/errors.js';
import { chooseRun } from './choose.js';
import { Histories } from './history.js';
import type { Evaluated, History } from './history.js';
import { restAfter } from './pace.js';
import { seriesOf } from './scores.js';

export type RunEvent = { run: string; stage: string } & (
  ({ event: 'step' } & StepRecord) | ({ event: 'evaluation' } & Evaluated)
);

const keyOf = (result: Evaluated): string => `${result.step} ${seriesOf(result)}`;

/** In the order in which they happened. */
function eventsSince(before: History | undefined, { run, recipe, stages, evals }: History): RunEvent[] {
  const known = new Set(before?.evals.map(keyOf));
  const evaluations = evals
    .filter((result) => !known.has(keyOf(result)))
    .map((result): RunEvent => ({ event: 'evaluation', run, stage: recipe.name, ...result }));
  return stages.flatMap(({ stage: { name: stage }, steps, trainedBy }, at) => {
    const old = before?.stages[at]!.steps ?? [];
    const fresh = (trainedBy ? [] : steps)
      .filter(({ seconds }, index) => old[index]?.seconds !== seconds)
      .map((record): RunEvent => ({ event: 'step', run, stage, ...record }));
    return stage === recipe.name ? [...fresh, ...evaluations].sort((a, b) => a.step - b.step) : fresh;
  });
}

/** Gives what the run has done so far, and then each change. In the last, it is no longer running. */
export async function* follow(
  options: StoreOptions & { run?: string; signal?: AbortSignal },
): AsyncGenerator<{ history: History; events: RunEvent[] }> {
  const { name } = await withStore(options, 'read', (store) => chooseRun(store, options.run));
  const histories = new Histories();
  let before: History | undefined;
  while (true) {
    const began = process.cpuUsage();
    const history = await withStore(options, 'read', (store) => {
      // A run that finishes between the reading of its row and of its lock looks interrupted, once.
      const first = findRun(store, name);
      const run = first?.status === 'interrupted' ? findRun(store, name) : first;
      if (!run) throw new RunError(`The run "${name}" has been removed.`);
      return histories.read(store, run);
    });
    if (history !== before) yield { history, events: eventsSince(before, history) };
    if (history.status !== 'running') return;
    const rest = restAfter(before ? began : process.cpuUsage());
    before = history;
    await sleep(rest, undefined, { signal: options.signal }).catch(() => {
      throw new Interrupted(`No longer following ${name}, which goes on.`);
    });
  }
}
