// What the NVIDIA driver says of this machine's cards, without loading TensorFlow.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';

export interface Card {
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
export function listCards(): Card[] {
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

/** The first that CUDA_VISIBLE_DEVICES names or, if it is unset, the one with the most free memory. */
export function chooseCard(cards: readonly Card[], visible = process.env.CUDA_VISIBLE_DEVICES): Card | undefined {
  if (visible === undefined) return cards.toSorted((a, b) => (b.freeBytes ?? 0) - (a.freeBytes ?? 0))[0];
  const first = visible.split(',')[0]!.trim();
  if (cards.length === 0 || first === '' || first.startsWith('-')) return undefined;
  const listed = /^\d+$/.test(first) ? cards[Number(first)] : cards.find(({ id }) => id.startsWith(first));
  // A slice of a card is not listed, nor is anything without nvidia-smi. Only CUDA can tell whether those exist.
  const unlisted = first.startsWith('MIG-') || cards[0]!.driver === undefined;
  return listed ?? (unlisted ? { id: first, name: 'NVIDIA GPU' } : undefined);
}

/** Why this TensorFlow may not serve this card: see tensorflow/tensorflow#62320 for Hopper, and #99592 for Blackwell. */
export function mismatch({ name, capability = 0 }: Card, tensorflow: string): string | undefined {
  const [major = 0, minor = 0] = tensorflow.split('.').map(Number);
  const lastFailing = capability >= 10 ? 20 : capability >= 9 ? 15 : -1;
  if (major > 2 || minor > lastFailing) return undefined;
  return `TensorFlow ${tensorflow} may have no kernels for the ${name}: it would compile them for half an hour, or fail.`;
}
