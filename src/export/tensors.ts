// Streams tensors: only one is in memory at a time.
import { open } from 'node:fs/promises';
import type { SummingHeader } from '../checkpoint/safetensors.js';
import { sizeOf } from '../nn/parameters.js';
import type { TensorSpec } from '../nn/parameters.js';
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

export const bytesOf = (tensor: OutputTensor): number => sizeOf(tensor) * DTYPES[tensor.dtype].bytes;
export const paddingAfter = (bytes: number, alignment: number): number => (alignment - (bytes % alignment)) % alignment;

/** Writes `header`, then each tensor padded to a multiple of `alignment` bytes. */
export async function writeTensorFile(
  path: string,
  header: SummingHeader,
  tensors: readonly OutputTensor[],
  alignment: number,
  { reporter, signal }: Supervision,
): Promise<void> {
  const file = await open(path, 'wx');
  const activity = reporter.start('export', sum(tensors.map(bytesOf)), 'bytes');
  try {
    await file.writeFile(header.bytes());
    let written = 0;
    for (const tensor of tensors) {
      const values = tensor.values();
      for (let first = 0; first < values.length; first += CHUNK_ELEMENTS) {
        await breathe(signal);
        const chunk = values.subarray(first, first + CHUNK_ELEMENTS);
        const stored = tensor.dtype === 'float32' ? chunk : narrow(chunk, tensor.dtype, tensor.name);
        header.add?.(tensor.name, stored);
        await file.writeFile(new Uint8Array(stored.buffer, stored.byteOffset, stored.byteLength));
        activity.update((written += stored.byteLength));
      }
      await file.writeFile(new Uint8Array(paddingAfter(bytesOf(tensor), alignment)));
    }
    if (header.add) await file.write(header.bytes(), 0, undefined, 0);
  } finally {
    activity.finish();
    await file.close();
  }
}
