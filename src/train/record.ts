// Puts on record what a run holds out and what its weights will owe to other training, whenever it starts or goes on.
import {
  inheritedBy,
  keysIn,
  keysOfAll,
  markSeen,
  readsFiles,
  seenAmong,
  seenByModel,
  seenByRun,
} from '../eval/seen.js';
import type { Seen } from '../eval/seen.js';
import { listCheckpoints } from '../store/checkpoints.js';
import type { OpenedModel } from '../store/model-names.js';
import { addProblems, readProblems, readTrained } from '../store/problems.js';
import type { Run } from '../store/runs.js';
import type { Store } from '../store/store.js';
import { toArray } from '../util/lazy-list.js';
import type { Supervision } from '../util/reporter.js';
import { heldOutKeys } from './held-out.js';
import type { StagePlan } from './stage-plan.js';

export const heldOutBy = (store: Store, run: Run): Set<number> =>
  new Set(readProblems(store, run, 'held out').flatMap((keys) => [...keys]));

/** An earlier stage may come from the cache, with no steps on record, so all its problems count. */
async function inheritance(store: Store, plans: readonly StagePlan[], supervision: Supervision): Promise<Seen> {
  const seen: Seen = [];
  for (const { problems } of plans.slice(0, -1).filter(({ stage }) => readsFiles(stage)))
    seen.push(await keysOfAll(problems, supervision.signal));
  const models = plans.flatMap(({ source, outside }) => [source, ...outside.values()]);
  const folders = new Set(
    models.flatMap(({ origin, adapter }) => [origin?.name ?? '', adapter?.base.origin?.name ?? '']),
  );
  for (const folder of folders) seen.push(...(await seenByModel(store, folder, supervision)));
  // An earlier stage of a run, or its start, lies in no checkpoint of that run.
  for (const { named } of models as OpenedModel[])
    if (named?.run && !named.step) seen.push(...(await seenByRun(store, named.run, supervision, 0)));
  return seen;
}

/** It also sets apart, in the last stage's plan, the held-out problems that were trained on before they were held out. */
export async function recordProblems(store: Store, run: Run, plans: readonly StagePlan[], supervision: Supervision) {
  const step = listCheckpoints(run.folder).at(-1)?.step ?? 0;
  const earlier =
    step === 0 || readProblems(store, run, 'inherited').length > 0
      ? []
      : await inheritedBy(store, run, step, supervision);
  const lists = [...earlier, ...(await inheritance(store, plans, supervision))];
  store.transaction(() => {
    addProblems(store, run, 'held out', new Set(heldOutKeys(plans)));
    addProblems(
      store,
      run,
      'inherited',
      keysIn(lists).flatMap((keys) => [...keys]),
    );
  });

  const last = plans.at(-1)!;
  const texts = lists.filter((one) => 'read' in one);
  const seen = [...readProblems(store, run, 'inherited'), ...texts, ...readTrained(store, run, step)];
  last.benches = await markSeen(last.benches, seen, supervision.signal);
  for (const split of ['validation', 'test'] as const) {
    const problems = toArray(last.task[split]);
    const known = new Set(await seenAmong(problems, seen, supervision.signal));
    if (known.size === 0) continue;
    last.task = { ...last.task, [split]: problems.filter((_, at) => !known.has(at)) };
    supervision.reporter.warn(`${known.size} ${split} problems were trained on before, and do not count as held out.`);
  }
}
