// `rlr sweep`: every variant at every seed. Running it again does only what is left.
import type { EngineOptions } from '../eval/engine.js';
import { outdatedAmong } from '../eval/outdated.js';
import { isOwn, readEvaluations } from '../store/evaluations.js';
import { latestResult } from '../store/headline.js';
import type { LatestResult } from '../store/headline.js';
import { whileStarting } from '../store/needs.js';
import { findRun } from '../store/runs.js';
import type { RunStatus } from '../store/runs.js';
import { withStore } from '../store/store.js';
import type { Store } from '../store/store.js';
import { UserError } from '../util/errors.js';
import { supervise } from '../util/reporter.js';
import type { Supervision } from '../util/reporter.js';
import type { Outcome } from './child.js';
import { runQueue, shareMachine } from './schedule.js';
import { fillSlots } from './slots.js';
import type { Slot } from './slots.js';
import { readTickets } from './slurm/files.js';
import { followOnSlurm } from './slurm/follow.js';
import type { Followed, SlurmJob, SlurmOptions } from './slurm/follow.js';
import { checkSubmitOptions, sbatchOptions } from './slurm/submit.js';
import { planVariants } from './variants.js';
import type { Control, VariantRequest } from './variants.js';

export interface SweepOptions extends VariantRequest, EngineOptions, SlurmOptions {
  /** For the last stage: earlier ones keep their own, and so are shared. By default, each recipe's own seed. */
  seeds?: readonly number[];
  /** Runs at once, which share `threads`. By default, as many as the cores and the memory allow. */
  jobs?: number;
  dryRun?: boolean;
  /** On Slurm, `threads` is for each run, and `jobs` is unlimited by default. */
  on?: 'local' | 'slurm';
}

/** A finished one has the latest of its own evaluations. */
export interface SweptRun extends LatestResult {
  run: string;
  group: string;
  seed: number;
  /** A run that has finished, or that another process is running, is skipped. One that Slurm has is followed. */
  action: Slot['action'];
  status: RunStatus | 'pending';
  error: string | null;
  /** Its latest job on Slurm. */
  job?: SlurmJob;
}

export interface SweepResult {
  dry_run: boolean;
  jobs: number;
  /** For each run. */
  threads: number;
  /** In bytes, for the hungriest run. */
  expected_peak: number;
  /** On Slurm, the options that decide each job's resources. */
  sbatch?: string[];
  groups: { group: string; recipe: string; grid: string[]; runs: string[]; control: Control | null }[];
  /** In the order that they start: a seed of every group, then the next seed. */
  runs: SweptRun[];
}

const peakOf = (slots: readonly Slot[]): number => Math.max(...slots.map(({ variant }) => variant.expectedPeak));

function checkSeeds({ seeds, set = [] }: SweepOptions): void {
  if (!seeds) return;
  const refuse = (problem: string): UserError => new UserError(problem, { file: `--seeds ${seeds.join(',')}` });
  if (seeds.length === 0 || !seeds.every((seed) => Number.isInteger(seed) && seed >= 0 && seed <= 2 ** 32))
    throw refuse(`seeds are whole numbers from 0 to ${2 ** 32}.`);
  if (new Set(seeds).size < seeds.length) throw refuse('a seed is repeated, which would only repeat its run.');
  if (set.some((override) => override.startsWith('seed='))) throw refuse('--set seed is given too. Keep one of them.');
}

function checkPlace(options: SweepOptions): void {
  const { on = 'local', detach, cancel } = options;
  if (on !== 'local' && on !== 'slurm') throw new UserError(`a sweep runs on local or slurm, not on "${String(on)}".`);
  const stray = (['sbatch', 'shared', 'detach', 'cancel'] as const).find((key) => options[key]);
  if (on === 'local' && stray) throw new UserError(`--${stray} goes with --on slurm.`);
  if (cancel && (detach || options.dryRun))
    throw new UserError(
      `--cancel waits for the jobs to save, and does not go with --${detach ? 'detach' : 'dry-run'}.`,
    );
  checkSubmitOptions(options);
}

/** How the runs were shared out, and what came of them. */
type Dispatch = Pick<SweepResult, 'jobs' | 'threads'> & { outcomes: Map<string, Outcome>; onSlurm?: Followed['jobs'] };

async function runLocally(slots: readonly Slot[], options: SweepOptions & Supervision): Promise<Dispatch> {
  const toDo = slots.filter(({ action }) => action !== 'skip');
  const inputs = slots.flatMap(({ variant }) => Object.values(variant.inputs));
  const onProcessor = inputs.every(({ device }) => /^cpu/.test(device));
  const demand = { runs: toDo.length, expectedPeak: peakOf(slots), onProcessor, gpuBytes: slots[0]?.variant.gpuBytes };
  const { jobs, threads } = shareMachine(demand, options);
  const engine = { store: options.store, device: options.device, threads };
  return { jobs, threads, outcomes: await runQueue(options.dryRun ? [] : toDo, engine, jobs, options) };
}

async function runOnSlurm(
  store: string,
  slots: readonly Slot[],
  options: SweepOptions & Supervision,
): Promise<Dispatch> {
  const left = slots.filter(({ action }) => action !== 'skip').length;
  const shares = { jobs: Math.max(1, Math.min(left, options.jobs ?? left)), threads: options.threads ?? 1 };
  if (options.dryRun) return { ...shares, outcomes: new Map() };
  const { outcomes, jobs } = await followOnSlurm(store, slots, options);
  return { ...shares, outcomes, onSlurm: jobs };
}

async function describeSlot(
  store: Store,
  { run, variant, seed, action }: Slot,
  { outcomes, onSlurm }: Dispatch,
): Promise<SweptRun> {
  const [stored, outcome, job] = [findRun(store, run), outcomes.get(run), onSlurm?.get(run)];
  const queued =
    job?.ended === false && ({ status: job.state === 'PENDING' ? 'pending' : 'running', error: null } as const);
  // A run can fail before it is stored, or by a crash that it could not record.
  const { status = 'pending', error = null } = queued || ((outcome?.status === 'failed' ? outcome : stored) ?? {});
  const results = status === 'finished' ? readEvaluations(store, stored!).filter(isOwn) : [];
  const outdated = await outdatedAmong(stored!, results);
  const latest = results.findLast((result) => result.step === results.at(-1)!.step && !outdated.includes(result));
  return { run, group: variant.group, seed, action, status, error, ...latestResult(latest), ...(job && { job }) };
}

/** A run that fails or is interrupted is no error here: it is returned with that status. */
export async function sweep(options: SweepOptions): Promise<SweepResult> {
  checkSeeds(options);
  checkPlace(options);
  const [supervised, isLocal] = [{ ...options, ...supervise(options) }, options.on !== 'slurm'];
  // A login node has no GPU to check the variants on.
  const variants = await planVariants(isLocal ? options : { ...options, device: 'cpu', threads: 1 });
  const { slots, folder } = await withStore(options, 'read', (store) => ({
    slots: fillSlots(store, variants, options.seeds),
    folder: store.folder,
  }));
  const tickets = readTickets(folder);
  const held = slots.filter(({ run }) => tickets.has(run));
  if (isLocal && held.length > 0)
    throw new UserError(`"${held[0]!.run}" was given to Slurm. Add --on slurm to follow it, or --on slurm --cancel.`);
  for (const slot of held) slot.action = 'follow';
  const recipes = options.dryRun ? [] : variants.map(({ recipe }) => recipe);
  const dispatch = await whileStarting(options, recipes, () =>
    isLocal ? runLocally(slots, supervised) : runOnSlurm(folder, slots, supervised),
  );

  return withStore(options, 'read', async (store) => ({
    dry_run: options.dryRun ?? false,
    jobs: dispatch.jobs,
    threads: dispatch.threads,
    expected_peak: peakOf(slots),
    ...(!isLocal && { sbatch: sbatchOptions(options) }),
    groups: variants.map((variant) => ({
      group: variant.group,
      recipe: variant.request.recipe,
      grid: variant.grid,
      runs: slots.filter((slot) => slot.variant === variant).map(({ run }) => run),
      control: variant.control ?? null,
    })),
    runs: await Promise.all(slots.map((slot) => describeSlot(store, slot, dispatch))),
  }));
}
