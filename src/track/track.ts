// `rlr track`: sends stored runs to trackers. Doing it again sends only what is new.
import { trackerType } from '../recipe/track-keys.js';
import type { TrackerSpec, TrackerType } from '../recipe/track-keys.js';
import { resolveSubject } from '../store/groups.js';
import type { Run } from '../store/runs.js';
import { withStore } from '../store/store.js';
import type { StoreOptions } from '../store/store.js';
import { breathe } from '../util/breathe.js';
import { UserError } from '../util/errors.js';
import { supervise } from '../util/reporter.js';
import type { Supervision } from '../util/reporter.js';
import { Sender } from './sender.js';

const PATIENCE = { retries: 3, withinMs: 60_000 };

export interface TrackOptions extends StoreOptions, Partial<Supervision> {
  /** Runs or groups. */
  subjects: readonly string[];
  /** By default, the trackers of each run's recipe. One that the recipe names has the options that it gives. */
  to?: readonly string[];
}

export interface Delivery {
  run: string;
  to: TrackerType;
  /** The steps and evaluations that were sent. */
  rows: number;
  /** The run's page or folder; null after an error. */
  address: string | null;
  error: string | null;
}

function trackersOf({ name, recipe: { track = [] } }: Run, types: readonly TrackerType[]): TrackerSpec[] {
  if (types.length > 0) return types.map((type) => track.find((spec) => spec.type === type) ?? { type });
  if (track.length > 0) return track;
  throw new UserError(`the recipe of "${name}" names no tracker. Add --to tensorboard, --to wandb or --to mlflow.`);
}

/** A tracker that fails is no error here: its delivery says why. */
export function track(options: TrackOptions): Promise<{ deliveries: Delivery[] }> {
  const { reporter, signal } = supervise(options);
  return withStore(options, 'read', async (store) => {
    const types = [...new Set(options.to)].map((name) => trackerType(name, { file: `--to ${name}` }));
    const runs = options.subjects.flatMap((subject) => resolveSubject(store, subject).runs);
    const plan = new Map(runs.map((run) => [run.name, trackersOf(run, types)]));
    const deliveries: Delivery[] = [];
    for (const [run, specs] of plan) {
      await breathe(signal);
      const deliver = async (spec: TrackerSpec): Promise<Delivery> => {
        const sender = new Sender(store, run, spec);
        const result = await sender.sync(true, { ...PATIENCE, reporter }).finally(() => sender.close());
        const outcome = 'failure' in result ? { address: null, error: result.failure } : { ...result, error: null };
        return { run, to: spec.type, rows: sender.rows, ...outcome };
      };
      deliveries.push(...(await Promise.all(specs.map(deliver))));
    }
    return { deliveries };
  });
}
