// Collectives straight between the ranks' GPUs.
import { range } from '../../util/collections.js';
import { messageOf, RunError } from '../../util/errors.js';
import { sum } from '../../util/numbers.js';
import type { Peers } from '../optimizer.js';
import { offset } from './gpu.js';
import type { Allocation, Gpu } from './gpu.js';
import { findNccl } from './libraries.js';
import type { Runtime } from './runtime.js';

const ID_WORDS = 32;
// In place of the rank to copy from.
const SUM = -1;
// Older versions refuse a group of more than 2,048 calls.
const GROUP_CALLS = 1024;

/** Such as 2.27.3, for the 22703 of ncclGetVersion. */
export const ncclVersionName = (version: number): string =>
  [version / 10000, (version / 100) % 100, version % 100].map(Math.floor).join('.');

/** Nothing if it is turned off or missing, or does not load. */
export function openNccl({ gpu, facts }: Runtime): { path: string; version: number } | undefined {
  const path = process.env.RLR_NCCL === '0' ? undefined : (facts.emulator ?? findNccl());
  try {
    return path === undefined ? undefined : { path, version: gpu.addon.openNccl(path) };
  } catch {
    return undefined;
  }
}

export class Nccl {
  /** Collective. Checks a small sum before anything is trusted to it. */
  constructor(
    private readonly gpu: Gpu,
    private readonly peers: Peers,
  ) {
    const { rank, ranks, host, patienceSeconds } = peers;
    const id = new Float32Array(ID_WORDS);
    this.orFail(() => {
      if (rank === 0) gpu.addon.makeNcclId(id);
      host.broadcast(id);
      gpu.addon.joinNccl(id, rank, ranks);
      const trial = Float32Array.from(range(64), (at) => at + rank);
      const { address } = gpu.upload(trial, gpu.scratch);
      gpu.addon.runNccl(Float64Array.of(address, trial.byteLength, SUM), patienceSeconds);
      gpu.addon.readNow(trial, address);
      if (trial.some((total, at) => total !== ranks * at + sum(range(ranks))))
        throw new Error('a trial sum came out wrong');
    });
  }

  sum(buffers: readonly Allocation[]): void {
    this.run(buffers.map(({ address, bytes }) => [address, bytes, SUM]));
  }

  /** As `Collectives.gather`, for elements of `size` bytes. The parts are unequal, so each is a broadcast. */
  gather(buffers: readonly { buffer: Allocation; cuts: Int32Array; size: number }[]): void {
    const calls = buffers.flatMap(({ buffer, cuts, size }) =>
      range(this.peers.ranks).map((rank) => {
        const [first, end] = [size * cuts[rank]!, size * cuts[rank + 1]!];
        return [offset(buffer, first).address, end - first, rank];
      }),
    );
    this.run(calls);
  }

  private run(calls: number[][]): void {
    // Also sends off the message that calls the other ranks in, which moves only inside MPI.
    this.peers.host.barrier();
    for (let at = 0; at < calls.length; at += GROUP_CALLS)
      this.orFail(() => this.gpu.addon.runNccl(Float64Array.from(calls.slice(at, at + GROUP_CALLS).flat()), Infinity));
  }

  private orFail(work: () => void): void {
    try {
      work();
    } catch (error) {
      const advice = 'NCCL_DEBUG=WARN tells more, and RLR_NCCL=0 goes through the host instead.';
      this.peers.fail(new RunError(`NCCL: ${messageOf(error)}. ${advice}`));
    }
  }
}

export interface Route {
  description: string;
  nccl?: Nccl;
}

/** Every rank sees every rank's version, so all decide alike. */
function chooseRoute(runtime: Runtime, peers: Peers): Route {
  const throughHost = (cause: string): Route => ({ description: `Gradients go through the host, since ${cause}.` });
  if (!peers.ownGpus) return throughHost('some ranks share a GPU');
  const versions = new Float32Array(peers.ranks);
  versions[peers.rank] = openNccl(runtime)?.version ?? 0;
  peers.host.sum(versions);
  if (versions.includes(0)) return throughHost(`rank ${versions.indexOf(0)} has no NCCL, or has RLR_NCCL=0`);
  const names = [...new Set(versions)].map(ncclVersionName);
  if (names.length > 1) return throughHost(`the ranks have different versions of NCCL: ${names.join(', ')}`);
  return { description: `Gradients go from GPU to GPU, by NCCL ${names[0]}.`, nccl: new Nccl(runtime.gpu, peers) };
}

let route: Route | undefined;

/** Collective. A process keeps the route that it first chose. */
export const openRoute = (runtime: Runtime, peers: Peers): Route => (route ??= chooseRoute(runtime, peers));
