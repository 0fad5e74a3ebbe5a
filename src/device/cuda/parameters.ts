// Makes, writes and reads parameters.
import { nf4RowBytes, quantizeRows } from '../nf4.js';
import { ALONE, partOf } from '../optimizer.js';
import type { Seat } from '../optimizer.js';
import type { Slot, Storage } from '../types.js';
import { offset } from './gpu.js';
import type { Allocation, Pointer } from './gpu.js';
import { BYTES, Parameter, sizeOf, slotOf } from './tensors.js';
import type { Context } from './tensors.js';

/** A projection holds only the float32 weights of `seat`'s part. */
export function createParameter(
  { gpu, format }: Context,
  rows: number,
  columns: number,
  storage: Storage,
  seat: Seat,
): Parameter {
  if (storage === 'nf4')
    return new Parameter(rows, columns, gpu.allocateLasting(rows * nf4RowBytes(columns)), {}, true);
  const working = gpu.allocateLasting(rows * columns * BYTES[format]);
  if (storage === 'frozen') return new Parameter(rows, columns, working, {});
  try {
    const { first, count } = partOf({ rows, columns }, storage === 'projection' ? seat : ALONE);
    const value = format === 'float32' ? working : gpu.allocateLasting(count * BYTES.float32);
    return new Parameter(rows, columns, working, { value }, false, first);
  } catch (error) {
    gpu.free(working);
    throw error;
  }
}

type Fill = (values: Float32Array) => void;

function filled(size: number, fill: Fill): Float32Array {
  const values = new Float32Array(size);
  fill(values);
  return values;
}

export function write(context: Context, parameter: Parameter, slot: Slot, fill: Fill): void {
  if (slot === 'value') writeRows(context, parameter, 0, parameter.rows, fill);
  else context.gpu.upload(filled(sizeOf(parameter), fill), slotOf(parameter, slot));
}

export function writeRows(context: Context, parameter: Parameter, first: number, count: number, fill: Fill): void {
  const { gpu, kernels, format } = context;
  const { rows, columns, slots, working, nf4 } = parameter;
  if (first < 0 || first + count > rows) throw new Error('these rows are outside their parameter');
  const values = filled(count * columns, fill);
  const place = (whole: Allocation): Pointer => offset(whole, (whole.bytes / rows) * first);
  if (nf4 || format === 'float32')
    return gpu.addon.upload(place(working).address, nf4 ? quantizeRows(values, columns) : values);
  const wide = gpu.upload(values);
  kernels.overMatrix('narrow', count, columns, wide, place(working));
  if (slots.value) {
    // In bytes, from the start of what is held in float32.
    const start = (first * columns - parameter.firstValue) * BYTES.float32;
    const [from, to] = [Math.max(0, start), Math.min(slots.value.bytes, start + wide.bytes)];
    if (from < to) gpu.addon.copy(slots.value.address + from, wide.address + from - start, to - from);
  }
  gpu.free(wide);
}

export function read({ gpu }: Context, parameter: Parameter, slot: Slot): Promise<Float32Array> {
  const held = slotOf(parameter, slot);
  return gpu.read(held, new Float32Array(held.bytes / BYTES.float32));
}
