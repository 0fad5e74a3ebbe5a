// Makes, writes and reads parameters.
import { nf4RowBytes, quantizeRows } from '../nf4.js';
import type { Slot, Storage } from '../types.js';
import { offset } from './gpu.js';
import type { Allocation, Pointer } from './gpu.js';
import { BYTES, Parameter, sizeOf, slotOf } from './tensors.js';
import type { Context } from './tensors.js';

export function createParameter({ gpu, format }: Context, rows: number, columns: number, storage: Storage): Parameter {
  if (storage === 'nf4')
    return new Parameter(rows, columns, gpu.allocateLasting(rows * nf4RowBytes(columns)), {}, true);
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
  const spare = slots.value ? undefined : gpu.allocate(values.byteLength);
  const wide = spare ?? place(slots.value!);
  gpu.addon.upload(wide.address, values);
  kernels.overMatrix('narrow', count, columns, wide, place(working));
  gpu.free(spare);
}

export const read = ({ gpu }: Context, parameter: Parameter, slot: Slot): Promise<Float32Array> =>
  gpu.read(slotOf(parameter, slot), new Float32Array(sizeOf(parameter)));

export function blend({ kernels }: Context, target: Parameter, source: Parameter, share: number): void {
  const [to, from] = [slotOf(target, 'value'), slotOf(source, 'value')];
  kernels.overMatrix('blend', target.rows, target.columns, to, target.working, from, share);
}
