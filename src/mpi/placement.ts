// Where the ranks run, and each one's share of its machine.
import { readFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { availableCores, availableMemory } from '../device/cpu/machine.js';
import { chooseGpu, listGpus } from '../device/nvidia.js';
import { groupBy, range } from '../util/collections.js';

export interface Placement {
  host: string;
  /** Bit i is set if the rank may run on processor i. */
  affinity: bigint;
  cores: number;
  memory: number;
  /** The ids of the GPUs that it may take, in the order of `gpuFor`. */
  gpus: string[];
}

export interface Allotment {
  cores: number;
  memory: number;
  /** Its number among the ranks of its machine. */
  seat: number;
}

function affinity(): bigint {
  try {
    return BigInt(
      `0x${/^Cpus_allowed:\s*(\S+)/m.exec(readFileSync('/proc/self/status', 'utf8'))![1]!.replaceAll(',', '')}`,
    );
  } catch {
    return -1n;
  }
}

/** By their own ids, since Slurm may show each rank another GPU as number 0. */
function visibleGpus(): string[] {
  const listed = listGpus();
  const named = process.env.CUDA_VISIBLE_DEVICES?.split(',').flatMap((name) => chooseGpu(listed, name) ?? []);
  return (named ?? listed).map(({ id }) => id);
}

export const ownPlacement = (usesGpu: boolean): Placement => ({
  host: hostname(),
  affinity: affinity(),
  cores: availableCores(),
  memory: availableMemory(),
  gpus: usesGpu ? visibleGpus() : [],
});

/** Rank 0 plans the batches of all, so all get the memory of the one with the least. */
export function allot(placements: readonly Placement[]): Allotment[] {
  const beside = placements.map((own) => placements.filter(({ host }) => host === own.host));
  const memory = Math.min(...placements.map((own, rank) => own.memory / beside[rank]!.length));
  return placements.map((own, rank) => {
    const rivals = beside[rank]!.filter((other) => (other.affinity & own.affinity) !== 0n).length;
    return { cores: Math.max(1, Math.floor(own.cores / rivals)), memory, seat: beside[rank]!.indexOf(own) };
  });
}

/** The most ranks that one GPU has to hold. */
export function ranksPerGpu(placements: readonly Placement[], allotments: readonly Allotment[]): number {
  const taken = placements.flatMap(({ host, gpus }, rank) =>
    gpus.length > 0 ? [`${host} ${gpus[allotments[rank]!.seat % gpus.length]}`] : [],
  );
  return Math.max(1, ...[...groupBy(taken, (gpu) => gpu).values()].map(({ length }) => length));
}

/** What to set CUDA_VISIBLE_DEVICES to, so that the ranks of a machine take its visible GPUs in turn. */
export function gpuFor(seat: number, visible = process.env.CUDA_VISIBLE_DEVICES, count = listGpus): string | undefined {
  const gpus = visible?.split(',') ?? range(count().length).map(String);
  return gpus[seat % gpus.length];
}
