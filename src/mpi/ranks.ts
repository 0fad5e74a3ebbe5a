// Joins the processes that mpirun or srun started into one. Rank 0 does the work, and the others compute for it.
import { availableCores, limitMachine } from '../device/cpu/machine.js';
import type { DeviceOptions } from '../device/open.js';
import type { Peers, Seat } from '../device/optimizer.js';
import { groupBy } from '../util/collections.js';
import { messageOf, UserError } from '../util/errors.js';
import type { Supervision } from '../util/reporter.js';
import { printable } from '../util/terminal-text.js';
import { VERSION } from '../util/version.js';
import { loadMpi } from './addon.js';
import type { Mpi } from './addon.js';
import { followerWork } from './follower.js';
import { hideLaunchFromChildren, launchedRanks, patienceSeconds } from './launch.js';
import { Link } from './link.js';
import { allot, gpuFor, ownPlacement, ranksPerGpu } from './placement.js';
import type { Allotment } from './placement.js';
import type { Follower, Introduction, Leader } from './protocol.js';
import { shareDevice } from './shared-device.js';
import { Team } from './team.js';

export interface RankOptions extends DeviceOptions, Required<Supervision> {
  /** What this process was asked to do. It must be the same on all ranks. */
  command: string;
}

/** What rank 0 adds to the options of an operation, so that its models compute on all ranks. */
export interface Ranks extends Required<Pick<DeviceOptions, 'share'>> {
  /** Also aborts when another rank is told to stop. */
  signal: AbortSignal;
  /** Sets what the user is told to do, should a rank be lost. */
  adviseOnLoss(advice: string): void;
}

const SEPARATE_RUNS = 'If each is meant to work alone, set RLR_MPI=0.';

const introduce = ({ command, device }: RankOptions): Introduction => ({
  ...ownPlacement(device !== 'cpu'),
  version: VERSION,
  command,
});

function settle({ cores, memory, seat }: Allotment, { device, threads }: DeviceOptions): number {
  limitMachine({ cores, memory });
  const gpu = device === 'cpu' ? undefined : gpuFor(seat);
  if (gpu !== undefined) process.env.CUDA_VISIBLE_DEVICES = gpu;
  return threads ?? availableCores();
}

/** With no word to MPI, so that the launcher ends the other ranks too. */
function quit(rank: number, error: unknown, { reporter }: Supervision): never {
  reporter.info(`error: rank ${rank} failed: ${messageOf(error)}`);
  process.exit(1);
}

const peersOf = (mpi: Mpi, seat: Seat, options: Supervision): Omit<Peers, 'ownGpus'> => ({
  ...seat,
  host: mpi,
  patienceSeconds: patienceSeconds(),
  fail: (error) => quit(seat.rank, error, options),
});

function requireOneJob([own, ...others]: Introduction[]): void {
  others.forEach(({ version, command, host }, at) => {
    if (version !== own!.version)
      throw new UserError(`rank 0 runs rlr ${own!.version}, but rank ${at + 1} on ${host} runs ${version}.`);
    if (command !== own!.command)
      throw new UserError(`ranks 0 and ${at + 1} were given different commands, but share one run. ${SEPARATE_RUNS}`);
  });
}

function describeRanks(all: readonly Introduction[], threads: readonly number[]): string {
  const hosts = groupBy(all, ({ host }) => host).size;
  const [fewest, most] = [Math.min(...threads), Math.max(...threads)];
  const each = fewest < most ? `${fewest} to ${most} threads` : most === 1 ? '1 thread' : `${most} threads`;
  return `${all.length} ranks on ${hosts === 1 ? all[0]!.host : `${hosts} machines`}, with ${each} each.`;
}

async function lead(mpi: Mpi, size: number, options: RankOptions, work: (ranks: Ranks) => Promise<void>) {
  const controller = new AbortController();
  const interrupt = (): void => controller.abort();
  if (options.signal.aborted) interrupt();
  options.signal.addEventListener('abort', interrupt);
  const peers = peersOf(mpi, { rank: 0, ranks: size }, options);
  const team = new Team(mpi, size, interrupt, peers.fail);
  const sayOnLoss = (advice: string, all?: readonly Introduction[]): void => {
    for (const rank of team.followers) {
      const who = `rank ${rank}${all ? ` on ${all[rank]!.host}` : ''}`;
      mpi.setLastWords(
        rank,
        `${printable(`error: ${who} was killed or cut off, so the job ends. ${advice}`).trim()}\n`,
      );
    }
  };
  try {
    sayOnLoss('');
    const all = [introduce(options), ...(await team.askAll('introduce'))];
    requireOneJob(all);
    const allotments = allot(all);
    const others = Promise.all(team.followers.map((rank) => team.link.ask(rank, 'settle', allotments[rank]!)));
    options.reporter.info(describeRanks(all, [settle(allotments[0]!, options), ...(await others)]));
    sayOnLoss('', all);
    await work({
      signal: controller.signal,
      share(device, precision) {
        // Rank 0 plans the batches of all, so it plans for the smallest share of a GPU.
        const [{ gpu }, crowding] = [device.memory, ranksPerGpu(all, allotments)];
        if (gpu?.bytes) gpu.bytes = Math.floor(gpu.bytes / crowding);
        return shareDevice(team, device, precision, { ...peers, ownGpus: crowding === 1 }, options.reporter);
      },
      adviseOnLoss: (advice) => sayOnLoss(advice, all),
    });
  } finally {
    team.link.close();
    // Not before the outcome is printed: after Ctrl-C, mpirun no longer answers, and kills a rank that waits for it.
    process.once('exit', () => {
      team.tellAll('leave');
      mpi.flush();
      mpi.finish();
    });
  }
}

async function follow(mpi: Mpi, seat: Seat, options: RankOptions): Promise<void> {
  const [{ rank }, peers] = [seat, peersOf(mpi, seat, options)];
  // One rank says it for all.
  const lost =
    'error: rank 0 was killed or cut off, so the job ends. `rlr resume` continues a run from its latest checkpoint.\n';
  mpi.setLastWords(0, rank === 1 ? lost : '');
  let link: Link<Leader>;
  await new Promise<void>((leave) => {
    const own: Follower = {
      ...followerWork(mpi, peers, () => link, options),
      introduce: () => introduce(options),
      settle: (allotment) => settle(allotment, options),
      leave,
    };
    link = new Link(mpi, rank, own, peers.fail);
    if (options.signal.aborted) link.tell(0, 'interrupt');
    options.signal.addEventListener('abort', () => link.tell(0, 'interrupt'));
  });
  link!.close();
  mpi.finish();
}

/** Runs `work` on rank 0. On any other, it returns when rank 0 exits. */
export async function joinRanks(options: RankOptions, work: (ranks: Ranks) => Promise<void>): Promise<void> {
  const [expected, patience, mpi] = [launchedRanks(), patienceSeconds(), loadMpi()];
  const { rank, size } = mpi.start(patience);
  hideLaunchFromChildren();
  if (size !== expected) {
    mpi.finish();
    throw new UserError(
      `${expected} processes were started, but MPI joined ${size}. The launcher must belong to the same MPI as mpicxx. ${SEPARATE_RUNS}`,
    );
  }
  return rank === 0 ? lead(mpi, size, options, work) : follow(mpi, { rank, ranks: size }, options);
}
