// What a launcher's environment says of this process.
import { hostname } from 'node:os';
import { UserError } from '../util/errors.js';

type Environment = Record<string, string | undefined>;

const DEFAULT_PATIENCE_SECONDS = 60;

/**
 * How many ranks mpirun or srun started, this process among them; 1 if it is no rank. A batch script also has Slurm's
 * task counts, so those count only beside the variable by which MPI finds the other ranks.
 */
export function launchedRanks(environment: Environment = process.env): number {
  const { RLR_MPI, OMPI_COMM_WORLD_SIZE, PMI_SIZE, PMIX_RANK, SLURM_STEP_NUM_TASKS } = environment;
  if (RLR_MPI === '0') return 1;
  return Number(OMPI_COMM_WORLD_SIZE ?? PMI_SIZE ?? (PMIX_RANK && SLURM_STEP_NUM_TASKS)) || 1;
}

export const isLaunched = (): boolean => !!(process.env.PMIX_RANK ?? process.env.PMI_RANK);

export const isFollower = (environment: Environment = process.env): boolean =>
  launchedRanks(environment) > 1 && Number(environment.PMIX_RANK ?? environment.PMI_RANK) > 0;

/** mpirun answers Ctrl-C with SIGTERM and then SIGKILL, and waits this setting's seconds before each. */
export function adviceOnStopping(): string | undefined {
  const { OMPI_COMM_WORLD_SIZE, OMPI_MCA_odls_base_sigkill_timeout: seconds = '1' } = process.env;
  if (OMPI_COMM_WORLD_SIZE === undefined) return undefined;
  return `After Ctrl-C, mpirun leaves ${seconds} s to save. To stop with no such limit, run on ${hostname()}: kill ${process.pid}`;
}

/** For the first of several tasks that srun started with no MPI, which is usually a forgotten flag. */
export function warningWithoutMpi(environment: Environment = process.env): string | undefined {
  const { RLR_MPI, SLURM_STEP_NUM_TASKS: tasks, SLURM_PROCID } = environment;
  if (RLR_MPI === '0' || !(Number(tasks) > 1) || SLURM_PROCID !== '0') return undefined;
  return `srun started ${tasks} tasks without MPI, so each works alone. For one run on all of them, use srun --mpi=pmix. If this is meant, set RLR_MPI=0.`;
}

/** A child that inherited these, and used MPI or rlr, would try to take this rank's place. */
export function hideLaunchFromChildren(): void {
  for (const name of Object.keys(process.env)) if (/^(OMPI|PMIX?)_/.test(name)) delete process.env[name];
  process.env.RLR_MPI = '0';
}

/** How long a rank may be silent before it counts as lost. */
export function patienceSeconds({ RLR_MPI_TIMEOUT: text }: Environment = process.env): number {
  if (!text) return DEFAULT_PATIENCE_SECONDS;
  if (Number(text) >= 1) return Number(text);
  throw new UserError(`"${text}" must be a number of seconds, at least 1.`, { file: 'RLR_MPI_TIMEOUT' });
}
