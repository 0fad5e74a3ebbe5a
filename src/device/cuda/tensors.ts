// What the CUDA device holds, and what its operations share.
import type * as Types from '../types.js';
import type { Format } from '../types.js';
import { offset } from './gpu.js';
import type { Allocation, Gpu, Pointer } from './gpu.js';
import type { Kernels } from './kernels.js';

export const BYTES: Record<Format, number> = { float32: 4, bfloat16: 2 };

/** Anything that `Device.release` takes. */
export interface Held {
  allocations(): (Allocation | undefined)[];
}

export class Tensor implements Types.Tensor, Held, Pointer {
  readonly address: number;

  constructor(
    readonly rows: number,
    readonly columns: number,
    readonly format: Format,
    private readonly data: Allocation,
  ) {
    this.address = data.address;
  }

  allocations(): Allocation[] {
    return [this.data];
  }
}

export class Parameter implements Types.Parameter, Held {
  constructor(
    readonly rows: number,
    readonly columns: number,
    /** The value in the device's format, as products and lookups read it. In float32, it is the value itself. */
    readonly working: Allocation,
    /** In float32. A frozen parameter has none. */
    readonly slots: Partial<Record<Types.Slot, Allocation>>,
    /** `working` holds 4-bit weights, which native/cuda/nf4.h reads. */
    readonly nf4 = false,
    /** The element at which the value begins, where ranks divide it. */
    readonly firstValue = 0,
  ) {}

  allocations(): Allocation[] {
    return [this.working, ...Object.values(this.slots)];
  }
}

export const sizeOf = ({ rows, columns }: Parameter): number => rows * columns;

export function slotOf(parameter: Parameter, slot: Types.Slot): Allocation {
  const held = parameter.slots[slot];
  if (!held) throw new Error(`a frozen parameter has no ${slot}`);
  return held;
}

export class Context {
  /** Arrays on the host that stand for buffers on the GPU, while a decoder's step is recorded. */
  readonly standIns = new WeakMap<Int32Array, Pointer>();

  constructor(
    readonly gpu: Gpu,
    readonly kernels: Kernels,
    readonly format: Format,
  ) {}

  /** Uninitialised. */
  tensor(rows: number, columns: number, format = this.format): Tensor {
    return new Tensor(rows, columns, format, this.gpu.allocate(rows * columns * BYTES[format]));
  }

  release(...held: Held[]): void {
    for (const item of held) this.gpu.free(...item.allocations());
  }

  /** Uploads the lists in one copy, and holds them for as long as `use` runs. */
  withIntegers<T>(lists: readonly ArrayLike<number>[], use: (...lists: Pointer[]) => T): T {
    const { pointers, allocation } = uploadIntegers(this.gpu, lists, (bytes) => this.gpu.allocate(bytes));
    const result = use(...pointers);
    this.gpu.free(allocation);
    return result;
  }
}

/** Lays lists end to end, each at a multiple of 16 bytes. */
export function uploadIntegers(
  gpu: Gpu,
  lists: readonly ArrayLike<number>[],
  place: (bytes: number) => Allocation,
): { allocation: Allocation; pointers: Pointer[] } {
  let end = 0;
  const starts = lists.map(({ length }) => [end, (end += 4 * Math.ceil(length / 4))][0]!);
  const all = new Int32Array(end);
  lists.forEach((list, at) => all.set(list, starts[at]));
  const allocation = gpu.upload(all, place(all.byteLength));
  return { allocation, pointers: starts.map((start) => offset(allocation, 4 * start)) };
}
