// The all-reduce of a model's gradients.
import type { Device, Parameter } from '../device/types.js';
import { sum } from '../util/numbers.js';
import type { Mpi } from './addon.js';

// Small parameters, such as an adapter's hundreds, travel together so that a network's latency is paid less often.
const BUCKET_FLOATS = 1 << 18;

const sizeOf = ({ rows, columns }: Parameter): number => rows * columns;

/** The parameters whose gradients travel together, in the order in which they go. */
export function* bucketsOf(
  device: Device,
  parameters: readonly Parameter[],
): Generator<readonly Parameter[], void, void> {
  // Between GPUs they need no copying together, and all go at once.
  if (device.optimizer?.sumGradients) return yield parameters;
  let [bucket, floats] = [[] as Parameter[], 0];
  for (const parameter of parameters) {
    if (sizeOf(parameter) >= BUCKET_FLOATS) {
      yield [parameter];
      continue;
    }
    bucket.push(parameter);
    floats += sizeOf(parameter);
    if (floats < BUCKET_FLOATS) continue;
    yield bucket;
    [bucket, floats] = [[], 0];
  }
  if (bucket.length > 0) yield bucket;
}

async function readTogether(device: Device, bucket: readonly Parameter[]): Promise<Float32Array> {
  if (bucket.length === 1) return device.read(bucket[0]!, 'gradient');
  const all = new Float32Array(sum(bucket.map(sizeOf)));
  let start = 0;
  for (const parameter of bucket) {
    all.set(await device.read(parameter, 'gradient'), start);
    start += sizeOf(parameter);
  }
  return all;
}

/**
 * Every rank calls it, and is left with the sum of all their gradients. Rank 0 calls the others in with `announce`.
 * No pause lies between that and the sum, so all ranks meet their collective calls in the same order.
 */
export async function sumBucket(
  mpi: Mpi,
  device: Device,
  bucket: readonly Parameter[],
  announce?: () => void,
): Promise<void> {
  if (device.optimizer?.sumGradients) {
    announce?.();
    return device.optimizer.sumGradients(bucket);
  }
  const all = await readTogether(device, bucket);
  announce?.();
  mpi.sum(all);
  let end = 0;
  for (const parameter of bucket) {
    const own = all.subarray(end, (end += sizeOf(parameter)));
    // The processor's device hands out the gradient itself.
    device.write(parameter, 'gradient', (values) => values === all || values.set(own));
  }
}
