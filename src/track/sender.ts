// Keeps one tracker up to date with one run.
import type { TrackerSpec } from '../recipe/track-keys.js';
import { requireRun } from '../store/runs.js';
import type { Store } from '../store/store.js';
import { messageOf } from '../util/errors.js';
import { tryLock } from '../util/lock.js';
import type { Lock } from '../util/lock.js';
import { cachePath } from '../util/paths.js';
import { retrying } from '../util/retry.js';
import type { Patience, Setback } from '../util/retry.js';
import { hideSecrets } from '../util/secrets.js';
import { openMlflow } from './mlflow.js';
import { describeRun, idOf, RowReader } from './rows.js';
import { openTensorboard } from './tensorboard.js';
import { TrackerError } from './tracker.js';
import type { Destination, TrackedRun } from './tracker.js';
import { openWandb } from './wandb.js';

async function open(run: TrackedRun, spec: TrackerSpec): Promise<Destination> {
  if (spec.type === 'tensorboard') return openTensorboard(run, spec);
  return spec.type === 'wandb' ? openWandb(run, spec) : openMlflow(run, spec);
}

export class Sender {
  /** The steps and evaluations that it has sent. */
  rows = 0;
  private link?: { destination: Destination; reader: RowReader };
  private lock?: Lock;

  constructor(
    private readonly store: Store,
    private readonly name: string,
    private readonly spec: TrackerSpec,
  ) {}

  /** Sends what is new, and with `ends` the run's status too, unless it is running. Never rejects. */
  sync(ends: boolean, patience: Patience): Promise<{ address: string } | Setback> {
    const attempt = async (): Promise<{ address: string } | Setback> => {
      try {
        return { address: await this.send(ends) };
      } catch (error) {
        // The request may have arrived all the same, so the next try first asks what the tracker has.
        this.link = undefined;
        const failure = hideSecrets(messageOf(error)).replace(/\.$/, '');
        return { ...(error instanceof TrackerError && error.setback), failure };
      }
    };
    return retrying(attempt, patience);
  }

  private async send(ends: boolean): Promise<string> {
    // Before the rows, so that a run which finishes meanwhile is not ended without its last.
    const run = requireRun(this.store, this.name);
    this.lock ??= tryLock(cachePath('track', `${idOf(run)}-${this.spec.type}.lock`));
    if (!this.lock) throw new TrackerError({ failure: 'another process is sending this run there', waitMs: 0 });
    let rows = this.link?.reader.read();
    if (!this.link || !rows) {
      this.link = { destination: await open(describeRun(run), this.spec), reader: new RowReader(this.store, run) };
      rows = this.link.reader.read()!;
    }
    const { destination, reader } = this.link;
    // Even new rows may be there already: a resumed run takes the steps after its checkpoint again.
    rows = await destination.missing(rows);
    await destination.send(rows);
    this.rows += rows.length;
    if (ends && run.status !== 'running') await destination.end?.(run.status, Math.round(reader.time));
    return destination.address;
  }

  close(): void {
    this.lock?.release();
  }
}
