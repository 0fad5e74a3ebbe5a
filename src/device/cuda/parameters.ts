// Makes, writes and reads parameters.
import type { Slot, Storage } from '../types.js';
import { offset } from './gpu.js';
import { BYTES, Parameter, sizeOf, slotOf } from './tensors.js';
import type { Context } from './tensors.js';

export * from './optimizer.js';

// A frozen parameter passes through float32 in pieces of this many elements.
const PIECE = 2 ** 22;

export function createParameter({ gpu, format }: Context, rows: number, columns: number, storage: Storage): Parameter {
  const working = gpu.allocateLasting(rows * columns * BYTES[format]);
  if (storage === 'frozen') return new Parameter(rows, columns, working, {});
  try {
    const value = format === 'float32' ? working : gpu.allocateLasting(rows * columns * BYTES.float32);
    return new Parameter(rows, columns, working, { value });
  } catch (error) {
    gpu.free(working);
    throw error;
  }
}

export function write(context: Context, parameter: Parameter, slot: Slot, fill: (values: Float32Array) => void): void {
  const { gpu, kernels, format } = context;
  const { rows, columns, slots, working } = parameter;
  const values = new Float32Array(rows * columns);
  fill(values);
  if (slot !== 'value' || slots.value) {
    const held = gpu.upload(values, slotOf(parameter, slot));
    if (slot === 'value' && held !== working) kernels.overMatrix('narrow', rows, columns, held, working);
    return;
  }
  for (let first = 0; first < values.length; first += PIECE) {
    const piece = values.subarray(first, first + PIECE);
    const wide = gpu.upload(piece);
    kernels.overMatrix('narrow', 1, piece.length, wide, offset(working, first * BYTES[format]));
    gpu.free(wide);
  }
}

export const read = ({ gpu }: Context, parameter: Parameter, slot: Slot): Promise<Float32Array> =>
  gpu.read(slotOf(parameter, slot), new Float32Array(sizeOf(parameter)));

export function blend({ kernels }: Context, target: Parameter, source: Parameter, share: number): void {
  const [to, from] = [slotOf(target, 'value'), slotOf(source, 'value')];
  kernels.overMatrix('blend', target.rows, target.columns, to, target.working, from, share);
}
