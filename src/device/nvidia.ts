// What the NVIDIA driver says of this machine's GPUs, without starting CUDA.
import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

export interface NvidiaGpu {
  /** As CUDA_VISIBLE_DEVICES takes it. */
  id: string;
  name: string;
  driver?: string;
  /** Such as 8.9. */
  capability?: number;
  totalBytes?: number;
  freeBytes?: number;
}

const FIELDS = ['uuid', 'driver_version', 'memory.total', 'memory.free', 'name'];
const MEBIBYTE = 2 ** 20;

function query(fields: readonly string[]): string[][] {
  const flags = [`--query-gpu=${fields.join()}`, '--format=csv,noheader,nounits'];
  const { status, stdout } = spawnSync('nvidia-smi', flags, { encoding: 'utf8', timeout: 20_000 });
  const lines = status === 0 ? stdout.split('\n').filter((line) => line.trim()) : [];
  return lines.map((line) => line.split(',').map((field) => field.trim()));
}

/** In the driver's order. Empty without a driver. */
export function listGpus(): NvidiaGpu[] {
  const rows = query(FIELDS);
  // Some containers have the driver without its tools.
  if (rows.length === 0) return existsSync('/dev/nvidiactl') ? [{ id: '0', name: 'NVIDIA GPU' }] : [];
  // Older drivers refuse this field. One that does not apply reads "[N/A]".
  const capabilities = query(['compute_cap']);
  return rows.map(([id = '', driver, total, free, ...name], index) => ({
    id,
    name: name.join(', '),
    driver,
    capability: Number(capabilities[index]?.[0]) || undefined,
    totalBytes: Number(total) * MEBIBYTE || undefined,
    freeBytes: Number(free) >= 0 ? Number(free) * MEBIBYTE : undefined,
  }));
}

/** Whether an NVIDIA GPU is plugged in, with or without its driver. */
export function hasNvidiaHardware(devices = '/sys/bus/pci/devices'): boolean {
  try {
    const field = (slot: string, name: string): string => readFileSync(join(devices, slot, name), 'utf8');
    // NVIDIA's number, and the class of display controllers.
    return readdirSync(devices).some((slot) => /^0x10de\s+0x03/.test(field(slot, 'vendor') + field(slot, 'class')));
  } catch {
    return false;
  }
}

/** The first that CUDA_VISIBLE_DEVICES names or, if it is unset, the one with the most free memory. */
export function chooseGpu(
  gpus: readonly NvidiaGpu[],
  visible = process.env.CUDA_VISIBLE_DEVICES,
): NvidiaGpu | undefined {
  if (visible === undefined) return gpus.toSorted((a, b) => (b.freeBytes ?? 0) - (a.freeBytes ?? 0))[0];
  const first = visible.split(',')[0]!.trim();
  if (gpus.length === 0 || first === '' || first.startsWith('-')) return undefined;
  const listed = /^\d+$/.test(first) ? gpus[Number(first)] : gpus.find(({ id }) => id.startsWith(first));
  // A slice of a GPU is not listed, nor is anything without nvidia-smi. Only CUDA can tell whether those exist.
  const unlisted = first.startsWith('MIG-') || gpus[0]!.driver === undefined;
  return listed ?? (unlisted ? { id: first, name: 'NVIDIA GPU' } : undefined);
}

/** Runs `start` with CUDA_VISIBLE_DEVICES set to `id`, if one is given. The driver reads it once, as it starts. */
export function withVisibleGpu<T>(id: string | undefined, start: () => T): T {
  const { env } = process;
  const visible = env.CUDA_VISIBLE_DEVICES;
  if (id !== undefined) env.CUDA_VISIBLE_DEVICES = id;
  try {
    return start();
  } finally {
    if (visible === undefined) delete env.CUDA_VISIBLE_DEVICES;
    else env.CUDA_VISIBLE_DEVICES = visible;
  }
}

/** Why this TensorFlow may not serve this GPU: see tensorflow/tensorflow#62320 for Hopper, and #99592 for Blackwell. */
export function mismatch({ name, capability = 0 }: NvidiaGpu, tensorflow: string): string | undefined {
  const [major = 0, minor = 0] = tensorflow.split('.').map(Number);
  const lastFailing = capability >= 10 ? 20 : capability >= 9 ? 15 : -1;
  if (major > 2 || minor > lastFailing) return undefined;
  return `TensorFlow ${tensorflow} may have no kernels for the ${name}: it would compile them for half an hour, or fail.`;
}
