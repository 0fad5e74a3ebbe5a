// The GPU's memory, and copies to and from it. The stream keeps order, so memory may be freed while kernels that use it
// have yet to run.
import { setImmediate } from 'node:timers/promises';
import { formatBytes } from '../../util/bytes.js';
import { OutOfMemory } from '../out-of-memory.js';
import { PassQueue } from '../pass.js';
import type { CudaAddon, HostArray } from './addon.js';

/** A place in the GPU's memory. */
export interface Pointer {
  readonly address: number;
}

export interface Allocation extends Pointer {
  readonly bytes: number;
}

/** Where the allocations of some work come from, instead of the driver. */
export interface Pool {
  take(bytes: number): Allocation;
  giveBack(allocation: Allocation): void;
}

// Pinned memory is scarce, so larger reads go without it, and block.
const LARGEST_PINNED_READ = 2 ** 24;
// The driver needs some room of its own, to load kernels and build graphs. Asking takes time, so it is seldom asked.
const DRIVER_ROOM = 2 ** 27;

export const SCRATCH_BYTES = 2 ** 25;

export const offset = ({ address }: Pointer, bytes: number): Pointer => ({ address: address + bytes });

export class Gpu {
  /** Bytes that are allocated now. */
  inUse = 0;
  private mostInUse = 0;
  private readonly live = new Set<Allocation>();
  private pool?: Pool;
  readonly passes = new PassQueue<Allocation>((allocation) => this.free(allocation));

  /** For the backward products, and the optimizer's table. */
  readonly scratch: Allocation;

  constructor(readonly addon: CudaAddon) {
    this.scratch = this.allocateLasting(SCRATCH_BYTES);
  }

  /** Uninitialised. It outlives a pass that fails. */
  allocateLasting(bytes: number): Allocation {
    const allocation = { address: this.addon.allocate(Math.max(bytes, 1)), bytes };
    if (allocation.address !== 0) this.live.add(allocation);
    this.inUse += allocation.address && bytes;
    const grew = this.inUse > this.mostInUse + DRIVER_ROOM / 8;
    if (allocation.address === 0 || (grew && !this.driverHasRoom())) {
      this.free(allocation);
      throw new OutOfMemory(
        `The GPU has no room for ${formatBytes(bytes)} beside the ${formatBytes(this.inUse)} in use.`,
      );
    }
    if (grew) this.mostInUse = this.inUse;
    return allocation;
  }

  private driverHasRoom(): boolean {
    if (this.addon.memoryBytes(true) >= DRIVER_ROOM) return true;
    this.addon.trim();
    return this.addon.memoryBytes(true) >= DRIVER_ROOM;
  }

  /** Uninitialised. */
  allocate(bytes: number): Allocation {
    return this.pool ? this.pool.take(bytes) : this.passes.made(this.allocateLasting(bytes));
  }

  /** What a failed pass has freed may be freed again. */
  free(...allocations: (Allocation | undefined)[]): void {
    for (const allocation of allocations) {
      if (allocation && !this.live.delete(allocation)) this.pool?.giveBack(allocation);
      else if (allocation) {
        this.passes.released(allocation);
        this.inUse -= allocation.bytes;
        this.addon.release(allocation.address);
      }
    }
  }

  withPool<T>(pool: Pool, work: () => T): T {
    this.pool = pool;
    try {
      return work();
    } finally {
      this.pool = undefined;
    }
  }

  clear(allocation: Allocation): Allocation {
    this.addon.clear(allocation.address, allocation.bytes);
    return allocation;
  }

  upload(values: HostArray, into = this.allocate(values.byteLength)): Allocation {
    this.addon.upload(into.address, values);
    return into;
  }

  /** Of the memory as it is once all that was started before has run. Other work may go on meanwhile. */
  async read<T extends HostArray>({ address }: Pointer, into: T): Promise<T> {
    if (into.byteLength > LARGEST_PINNED_READ) this.addon.readNow(into, address);
    else if (into.byteLength > 0) {
      const read = this.addon.startRead(address, into.byteLength);
      // A timer's millisecond would outlast a step of decoding.
      while (!this.addon.finishRead(read, into)) await setImmediate();
    }
    return into;
  }

  /** Records what `work` starts, without running it. */
  record(work: () => void): number {
    this.addon.beginGraph();
    try {
      work();
    } catch (error) {
      this.addon.abandonGraph();
      throw error;
    }
    return this.addon.endGraph();
  }
}
