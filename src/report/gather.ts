// What a report reads from the store.
import { resolveSubject } from '../store/groups.js';
import type { Subject } from '../store/groups.js';
import { countRollouts, readRollouts } from '../store/rollouts.js';
import type { StoredRollout } from '../store/rollouts.js';
import { listRuns } from '../store/runs.js';
import type { Run } from '../store/runs.js';
import { lastStep } from '../store/steps.js';
import type { Store } from '../store/store.js';
import { groupBy, range } from '../util/collections.js';
import { abridged, cardsOf } from './cards.js';
import type { Cards } from './cards.js';
import type { Histories, History } from './history.js';
import { toSamples } from './search-rollouts.js';

const MOST_ROLLOUTS = 2400;
const MOST_ROLLOUTS_OF_A_RUN = 480;
const SAMPLED_STEPS = 12;

export interface ReportedSubject {
  name: string;
  runs: History[];
}

/** By run: those of its last stage's rollouts that a file holds, and how many it has in all. */
export type Sampled = Map<string, Cards & { stored: number }>;

/** Without names: every group, and every run that is in none. */
export function chooseSubjects(store: Store, names: readonly string[] = []): Subject[] {
  if (names.length > 0) return [...new Set(names)].map((name) => resolveSubject(store, name));
  const groups = groupBy(listRuns(store), ({ group, id }) => group ?? id);
  return [...groups.values()].map((runs) => ({ name: runs[0]!.group ?? runs[0]!.name, runs }));
}

export async function gather(
  store: Store,
  subjects: readonly Subject[],
  histories: Histories,
): Promise<ReportedSubject[]> {
  const gathered: ReportedSubject[] = subjects.map(({ name }) => ({ name, runs: [] }));
  for (const [at, { runs }] of subjects.entries())
    for (const run of runs) gathered[at]!.runs.push(await histories.read(store, run));
  return gathered;
}

/** The first groups of evenly spaced steps, the last step among them. */
function spreadOut(store: Store, run: Run, quota: number): StoredRollout[] {
  const last = lastStep(store, run);
  const count = Math.min(last, SAMPLED_STEPS, quota);
  return range(count).flatMap((at) => {
    const step = 1 + Math.round((last - 1) * (count > 1 ? at / (count - 1) : 1));
    const chosen: StoredRollout[] = [];
    for (const rollout of readRollouts(store, run, { step })) {
      if (chosen.push(rollout) >= Math.floor(quota / count)) break;
    }
    return chosen;
  });
}

export async function sampleRollouts(store: Store, runs: readonly Run[]): Promise<Sampled> {
  const quota = Math.min(MOST_ROLLOUTS_OF_A_RUN, Math.floor(MOST_ROLLOUTS / runs.length));
  const sampled: Sampled = new Map();
  for (const run of runs) {
    const cards = abridged(cardsOf(await toSamples(store, run, spreadOut(store, run, quota))));
    sampled.set(run.name, { ...cards, stored: countRollouts(store, run) });
  }
  return sampled;
}
