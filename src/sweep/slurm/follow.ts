// A sweep on Slurm. Each round holds the tickets against the queue, imports what has ended and submits what is left.
// Nothing is known only to this process, so it can be left at any time, and several can follow one sweep.
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { stagesOf } from '../../recipe/schema.js';
import { changedInputs } from '../../store/inputs.js';
import { DATABASE_FILE, withStore } from '../../store/store.js';
import { Interrupted, messageOf, RunError, UserError } from '../../util/errors.js';
import { withLock } from '../../util/lock.js';
import { sum } from '../../util/numbers.js';
import type { Activity, Supervision } from '../../util/reporter.js';
import type { Outcome } from '../child.js';
import { firstStepOf, refillSlot } from '../slots.js';
import type { Slot } from '../slots.js';
import { importJob, judgeEnding } from './collect.js';
import { clusterName, readQueue, slurm } from './commands.js';
import type { Queue, QueueEntry } from './commands.js';
import { logOf, readNews, readTickets, removeTicket } from './files.js';
import type { Ticket } from './files.js';
import { checkSubmitEnvironment, MOST_TASKS, submitArray } from './submit.js';
import type { SubmitOptions } from './submit.js';

export interface SlurmOptions extends SubmitOptions {
  /** Import what has ended and submit what is left, without waiting for it. */
  detach?: boolean;
  /** Stop the sweep's jobs, and import what they have saved. */
  cancel?: boolean;
}

export interface SlurmJob {
  /** Null, like the state, once Slurm has forgotten it. */
  id: string | null;
  state: string | null;
  /** False while Slurm still holds it. */
  ended: boolean;
  log: string;
}

/** Both by run. */
export interface Followed {
  outcomes: Map<string, Outcome>;
  jobs: Map<string, SlurmJob>;
}

// A controller serves a whole cluster, so a long sweep asks it less and less often.
const POLL_MS = { least: 1000, most: 30_000 };
/** By default, NFS may show a folder as it was up to a minute ago. */
const LONGEST_LAG_MS = 90_000;

class Follower implements Followed {
  readonly outcomes = new Map<string, Outcome>();
  readonly jobs = new Map<string, SlurmJob>();
  /** The runs to submit, each with its count of stalls. */
  private readonly due = new Map<string, number>();
  private readonly reached: Map<string, number>;
  private readonly lagging = new Map<string, number>();
  private readonly said = new Map<string, string>();
  private readonly warned = new Set<string>();
  private isFirstRound = true;

  constructor(
    private readonly store: string,
    private readonly slots: readonly Slot[],
    private readonly options: SlurmOptions & Supervision & { cluster: string },
  ) {
    this.reached = new Map(slots.map((slot) => [slot.run, firstStepOf(slot)]));
  }

  async run(): Promise<void> {
    const { reporter, signal, detach } = this.options;
    const [began, lock] = [Date.now(), join(this.store, `${DATABASE_FILE}.slurm-lock`)];
    let activity: Activity | undefined;
    try {
      while ((await withLock(lock, signal, () => this.round())) && !detach) {
        const steps = sum(this.slots.map(({ variant }) => variant.recipe.train.steps));
        activity ??= reporter.start('sweep', steps, 'steps', sum(this.reached.values()));
        activity.update(sum(this.reached.values()), this.countStates());
        const pause = Math.min(POLL_MS.most, Math.max(POLL_MS.least, (Date.now() - began) / 20));
        await sleep(pause, undefined, { signal });
      }
    } catch (error) {
      if (!signal?.aborted) throw error;
    } finally {
      activity?.update(sum(this.reached.values()), this.countStates());
      activity?.finish();
    }
  }

  private countStates(): Record<string, string> {
    const live = [...this.jobs.values()].filter(({ ended }) => !ended);
    const waiting = live.filter(({ state }) => state === 'PENDING').length;
    return { running: `${live.length - waiting}`, waiting: `${waiting}` };
  }

  private warnOnce(text: string, prefix = ''): void {
    if (!this.warned.has(text)) this.options.reporter.warn(prefix + text);
    this.warned.add(text);
  }

  /** Returns whether there is more to wait for. */
  private async round(): Promise<boolean> {
    let queue: Queue;
    try {
      queue = await readQueue();
    } catch (error) {
      if (this.isFirstRound || !(error instanceof RunError) || this.options.signal?.aborted) throw error;
      this.warnOnce(`${error.message}\nStill trying. The jobs go on meanwhile.`);
      return true;
    }
    const tickets = readTickets(this.store);
    if (this.isFirstRound && !this.options.cancel) this.requireSameExperiments(tickets, queue);
    const live: string[] = [];
    for (const slot of this.slots) {
      const { run } = slot;
      const [ticket, known] = [tickets.get(run), this.jobs.get(run)];
      if (!ticket) {
        if (this.isFirstRound) this.due.set(run, 0);
        // Another follower has taken it in.
        else if (known && !known.ended) this.jobs.set(run, { ...known, state: null, ended: true });
        continue;
      }
      if (this.outcomes.has(run) && known?.log === logOf(ticket.folder)) continue;
      // Another cluster's job is missing from this queue, and would look ended.
      if (ticket.cluster !== this.options.cluster)
        throw new UserError(`"${run}" is on the cluster ${ticket.cluster}. Follow or cancel it from there.`);
      const entry = queue(ticket.array, ticket.index);
      this.observe(slot, ticket, entry);
      if (entry && !entry.ended) live.push(entry.id);
      else await this.collect(ticket, entry?.state);
    }
    this.isFirstRound = false;
    // Again in each round, in case a job was just requeueing itself. One that has ended meanwhile is no matter.
    if (!this.options.cancel) await this.submit();
    else if (live.length > 0) await slurm('scancel', live).catch((error) => this.warnOnce(messageOf(error)));
    return [...this.jobs.values()].some(({ ended }) => !ended);
  }

  /** The store cannot yet speak for the runs that Slurm holds. */
  private requireSameExperiments(tickets: ReadonlyMap<string, Ticket>, queue: Queue): void {
    for (const { run, group, fingerprint, inputs, array, index } of tickets.values()) {
      const variant = this.slots.find((slot) => slot.variant.group === group)?.variant;
      if (!variant || queue(array, index)?.ended !== false) continue;
      const [other] =
        variant.fingerprint === fingerprint
          ? changedInputs(stagesOf(variant.recipe), inputs ?? variant.inputs, variant.inputs).map(
              (what) => `another version of ${what}`,
            )
          : ['another recipe'];
      if (other === undefined) continue;
      throw new UserError(`"${run}" is on Slurm with ${other}. Choose another --name, or stop it by adding --cancel.`);
    }
  }

  private observe({ run, variant }: Slot, { folder }: Ticket, entry: QueueEntry | undefined): void {
    this.outcomes.delete(run);
    this.jobs.set(run, { id: entry?.id ?? null, state: entry?.state ?? null, ended: false, log: logOf(folder) });
    const { progress, warnings } = readNews(folder);
    if (progress?.stage === variant.recipe.name) this.reached.set(run, progress.done);
    for (const warning of warnings) this.warnOnce(warning, `${run}: `);
    if (!entry || !['PENDING', 'RUNNING'].includes(entry.state)) return;
    const reason = entry.reason === 'None' ? '' : ` (${entry.reason})`;
    const now = entry.state === 'RUNNING' ? 'is running' : `is waiting${reason}`;
    const isRequeued = entry.state === 'PENDING' && this.said.get(entry.id) === 'is running';
    if (this.said.get(entry.id) !== now)
      this.options.reporter.info(`${run} ${isRequeued ? 'was requeued, and ' : ''}${now}, as job ${entry.id}.`);
    this.said.set(entry.id, now);
  }

  private async collect(ticket: Ticket, state: string | undefined): Promise<void> {
    const { run, folder } = ticket;
    const { reporter, signal, cancel } = this.options;
    const end = (outcome: Outcome): void => {
      this.jobs.get(run)!.ended = true;
      this.outcomes.set(run, outcome);
      reporter.info(`${run} ${outcome.status}${outcome.error === null ? '.' : `: ${outcome.error}`}`);
    };
    let imported;
    try {
      imported = await importJob(this.store, ticket, { reporter, signal });
      if (imported?.status === 'running') throw new UserError('Another process is running it here. Stop that first.');
    } catch (error) {
      if (error instanceof Interrupted) throw error;
      return end({
        status: 'failed',
        error: `its results stay in ${folder}, and were not imported. ${messageOf(error)}`,
      });
    }
    if (state === 'COMPLETED' && imported?.status !== 'finished') {
      if (!this.lagging.has(run)) this.lagging.set(run, Date.now());
      if (Date.now() - this.lagging.get(run)! < LONGEST_LAG_MS) return;
    }
    const ending = { state, outcome: readNews(folder).outcome, imported };
    const { stalls, ...outcome } = judgeEnding(ticket, ending, this.isFirstRound);
    removeTicket(this.store, ticket);
    end(outcome);
    if (stalls !== undefined && !cancel) this.due.set(run, stalls);
  }

  private async submit(): Promise<void> {
    if (this.due.size === 0) return;
    const due = this.slots.filter(({ run }) => this.due.has(run));
    const refilled = await withStore({ store: this.store }, 'read', (own) => due.map((slot) => refillSlot(own, slot)));
    const left = refilled.filter(({ action }) => action !== 'skip');
    while (left.length > 0) {
      const slots = left.splice(0, MOST_TASKS);
      const { id, home } = await submitArray(this.store, slots, this.due, this.options);
      for (const [index, { run }] of slots.entries()) {
        this.outcomes.delete(run);
        this.jobs.set(run, {
          id: `${id}_${index}`,
          state: 'PENDING',
          ended: false,
          log: logOf(join(home, `${index}`)),
        });
      }
      const what = slots.length === 1 ? slots[0]!.run : `${slots.length} runs`;
      this.options.reporter.info(`Submitted ${what} as job ${id}, with logs in ${home}.`);
    }
    this.due.clear();
  }
}

/** When `signal` aborts, this returns and the jobs go on. */
export async function followOnSlurm(
  store: string,
  slots: readonly Slot[],
  options: SlurmOptions & Supervision,
): Promise<Followed> {
  checkSubmitEnvironment();
  const follower = new Follower(store, slots, { ...options, cluster: await clusterName() });
  await follower.run();
  return follower;
}
