// What one call does when the device runs out of memory.
import { OutOfMemory } from '../device/out-of-memory.js';
import type { Device } from '../device/types.js';
import type { Limits } from './limits.js';
import { dropCaches } from './prefix-cache.js';

export interface Remedy {
  /** The next limits to try. Empty where the work cannot be cut any finer. */
  smaller: Partial<Limits>;
  /** Whether the caller has just given up a lasting cache of its own. */
  lasting?: boolean;
  /** The smallest piece of this work, in words. */
  least: string;
}

/** A micro-batch that did not fit. */
export interface FailedBatch {
  sequences: number;
  tokens: number;
  /** Of a chunk of the head, if it failed there, and else 0. */
  headRows: number;
  rowElements: number;
  canRecompute: boolean;
}

// Smaller chunks slow a step down by more than recomputation does.
const FEW_HEAD_ROWS = 32;

export function finerSplit(limits: Limits, failed: FailedBatch): Partial<Limits> {
  const { sequences, tokens, headRows, rowElements, canRecompute } = failed;
  const half = Math.floor(tokens / 2);
  if (sequences > 1 && half < limits.largestMicroBatch)
    return { microBatch: Math.min(half, limits.microBatch), largestMicroBatch: half };
  if (headRows <= FEW_HEAD_ROWS && canRecompute && !limits.recompute) return { recompute: true };
  return headRows > 1 ? { headElements: Math.ceil(headRows / 2) * rowElements } : {};
}

/** The warning for limits that shrank. */
export function describeShrinking(changes: Partial<Limits>): string {
  const { largestMicroBatch, headElements, recompute, replies, prefill, cacheTokens, keptTokens, sharedBytes } =
    changes;
  const parts = [
    (keptTokens ?? sharedBytes) !== undefined && 'no room kept for the KV cache between calls',
    largestMicroBatch !== undefined && `micro-batches of up to ${largestMicroBatch} tokens`,
    headElements !== undefined && `${headElements} logits at a time`,
    recompute && 'recomputed activations',
    replies !== undefined && `${replies} completions at a time`,
    prefill !== undefined && `${prefill} prompt tokens at a time`,
    cacheTokens !== undefined && `a KV cache of ${cacheTokens} tokens`,
  ];
  return `The GPU ran out of memory. Going on with ${parts.filter(Boolean).join(', ')}.`;
}

export class Fitting {
  /** What differs from the limits that the call began with. */
  readonly changes: Partial<Limits> = {};
  private triedAgain = false;

  constructor(
    private readonly device: Device,
    public limits: Limits,
  ) {}

  /** Returns if the work is worth another try, and else throws. Only a device with passes frees what a failure held. */
  shrink(error: unknown, { smaller, lasting, least }: Remedy): void {
    if (!(error instanceof OutOfMemory) || !this.device.pass) throw error;
    if (dropCaches(this.device) || lasting) return this.change({ keptTokens: 0, sharedBytes: 0 });
    if (Object.keys(smaller).length > 0) return this.change(smaller);
    // Whatever took the memory may have let go of it.
    if (this.triedAgain)
      throw new OutOfMemory(`The GPU has too little free memory even for ${least}.`, { cause: error });
    this.triedAgain = true;
  }

  private change(smaller: Partial<Limits>): void {
    for (const [key, value] of Object.entries(smaller))
      if (this.limits[key as keyof Limits] !== value) Object.assign(this.changes, { [key]: value });
    this.limits = { ...this.limits, ...smaller };
  }
}
