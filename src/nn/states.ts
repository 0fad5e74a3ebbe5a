import type { Device, Tensor } from '../device/types.js';
import { sum } from '../util/numbers.js';
import type { Block, BlockCache } from './block.js';

/** Of one branch's state, which is 0 unless some block is recurrent. */
export const stateBytesOf = (blocks: readonly Block[]): number =>
  Float32Array.BYTES_PER_ELEMENT * sum(blocks.flatMap(({ stateSizes }) => stateSizes ?? []));

/** A recurrent block's cache: for each of `sizes`, a tensor with a row of that many floats for each branch. */
export class States implements BlockCache {
  readonly tensors: Tensor[] = [];

  constructor(
    private readonly device: Device,
    private readonly sizes: readonly number[],
  ) {}

  reserve(_pageCount: number, stateCount: number): void {
    this.sizes.forEach((size, at) => {
      const held = this.tensors[at];
      if (!held || held.rows < stateCount)
        this.tensors[at] = this.device.recurrent!.createStates(stateCount, size, held);
    });
  }

  release(): void {
    this.device.release(...this.tensors);
  }
}
