// Where the ranks run, and each one's share of its machine.
import { readFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { availableCores, availableMemory } from '../device/cpu/machine.js';
import { listCards } from '../device/nvidia.js';
import { range } from '../util/collections.js';

export interface Placement {
  host: string;
  /** Bit i is set if the rank may run on processor i. */
  affinity: bigint;
  cores: number;
  memory: number;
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

export const ownPlacement = (): Placement => ({
  host: hostname(),
  affinity: affinity(),
  cores: availableCores(),
  memory: availableMemory(),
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

/** What to set CUDA_VISIBLE_DEVICES to, so that the ranks of a machine take its visible cards in turn. */
export function cardFor(
  seat: number,
  visible = process.env.CUDA_VISIBLE_DEVICES,
  count = listCards,
): string | undefined {
  const cards = visible?.split(',') ?? range(count().length).map(String);
  return cards[seat % cards.length];
}
