// A list of blocks, held as parameters on a device.
import type { Device, Parameter, Slot, Storage } from '../device/types.js';
import { sizeOf, transpose } from './blueprint.js';
import type { Block, TensorReader, TensorSpec } from './blueprint.js';

/**
 * `fixed` weights give exactly the results of `trained` ones, without the float32 copy of their projections. Those
 * `under-adapter` hold their tables that way too, which is exact for a bfloat16 model on a bfloat16 processor.
 */
export type Role = 'trained' | 'fixed' | 'under-adapter';

export function storageOf({ use }: Block, role: Role): Storage {
  if (use === 'vector') return 'plain';
  if (role === 'under-adapter' || (role === 'fixed' && use === 'projection')) return 'frozen';
  return use === 'table' ? 'plain' : 'projection';
}

export interface NamedTensor extends TensorSpec {
  values: Float32Array;
}

function split({ tensors }: Block, values: Float32Array): NamedTensor[] {
  let end = 0;
  return tensors.map((tensor) => ({ ...tensor, values: values.subarray(end, (end += sizeOf(tensor))) }));
}

export class Weights {
  private readonly parameters: Map<Block, Parameter>;

  /** `held` are the blocks' parameters, where they exist already. */
  constructor(
    private readonly device: Device,
    readonly blocks: readonly Block[],
    readonly role: Role,
    held?: readonly Parameter[],
  ) {
    const create = (block: Block): Parameter =>
      device.createParameter(block.rows, block.columns, storageOf(block, role));
    this.parameters = new Map(blocks.map((block, at) => [block, held?.[at] ?? create(block)]));
  }

  of(block: Block): Parameter {
    return this.parameters.get(block)!;
  }

  /** In the order of the blocks. */
  all(): Parameter[] {
    return [...this.parameters.values()];
  }

  /** The gains and biases. */
  vectors(): Parameter[] {
    return this.blocks.filter(({ use }) => use === 'vector').map((block) => this.of(block));
  }

  /** As Hugging Face stores them, read from the device one at a time. Valid until the weights next change. */
  async *tensors(slot: Slot): AsyncGenerator<NamedTensor> {
    for (const [block, parameter] of this.parameters) {
      const held = await this.device.read(parameter, slot);
      const values = block.transposed ? new Float32Array(held.length) : held;
      if (block.transposed) transpose(held, block.rows, block.columns, values);
      yield* split(block, values);
    }
  }

  load(slot: Slot, read: TensorReader): void {
    for (const [block, parameter] of this.parameters) {
      this.device.write(parameter, slot, (held) => {
        const values = block.transposed ? new Float32Array(held.length) : held;
        for (const tensor of split(block, values)) read(tensor, tensor.values);
        if (block.transposed) transpose(values, block.columns, block.rows, held);
      });
    }
  }

  dispose(): void {
    this.device.release(...this.parameters.values());
  }
}
