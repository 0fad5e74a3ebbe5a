// Streams tensors: only one is in memory at a time.
import { open } from 'node:fs/promises';
import { sizeOf } from '../nn/parameters.js';
import type { TensorReader, TensorSpec } from '../nn/parameters.js';
import { breathe } from '../util/breathe.js';
import { sum } from '../util/numbers.js';
import type { Supervision } from '../util/reporter.js';
import { DTYPES, narrow } from './dtypes.js';
import type { Dtype } from './dtypes.js';

const CHUNK_ELEMENTS = 1 << 22;

export interface OutputTensor extends TensorSpec {
  dtype: Dtype;
  values(): Float32Array;
}

/** Returns a tensor's values in one shared buffer, so they are valid until the next call. */
export function bufferedReader(read: TensorReader): (tensor: TensorSpec) => Float32Array {
  let buffer = new Float32Array(0);
  return (tensor) => {
    if (buffer.length < sizeOf(tensor)) buffer = new Float32Array(sizeOf(tensor));
    const values = buffer.subarray(0, sizeOf(tensor));
    read(tensor, values);
    return values;
  };
}

export const bytesOf = (tensor: OutputTensor): number => sizeOf(tensor) * DTYPES[tensor.dtype].bytes;
export const paddingAfter = (bytes: number, alignment: number): number => (alignment - (bytes % alignment)) % alignment;

/** Writes `header`, then each tensor padded to a multiple of `alignment` bytes. */
export async function writeTensorFile(
  path: string,
  header: Uint8Array,
  tensors: readonly OutputTensor[],
  alignment: number,
  { reporter, signal }: Supervision,
): Promise<void> {
  const file = await open(path, 'wx');
  const activity = reporter.start('export', sum(tensors.map(bytesOf)), 'bytes');
  try {
    await file.writeFile(header);
    let written = 0;
    for (const tensor of tensors) {
      const values = tensor.values();
      for (let first = 0; first < values.length; first += CHUNK_ELEMENTS) {
        await breathe(signal);
        const chunk = values.subarray(first, first + CHUNK_ELEMENTS);
        const stored = tensor.dtype === 'float32' ? chunk : narrow(chunk, tensor.dtype, tensor.name);
        await file.writeFile(new Uint8Array(stored.buffer, stored.byteOffset, stored.byteLength));
        activity.update((written += stored.byteLength));
      }
      await file.writeFile(new Uint8Array(paddingAfter(bytesOf(tensor), alignment)));
    }
  } finally {
    activity.finish();
    await file.close();
  }
}
