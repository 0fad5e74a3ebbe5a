import { addon } from '../native.js';

const SLAB_FLOATS = 1 << 27;
const LARGEST_SLAB_FLOATS = 1 << 30;
/** All that a tiny model needs. Each large slab sets off a full garbage collection, which would outlast its run. */
const FIRST_SLAB_FLOATS = 1 << 21;
const LINE_FLOATS = 16;

interface Gap {
  start: number;
  end: number;
}

interface Slab {
  data: Float32Array;
  /** In order of address. */
  gaps: Gap[];
}

const toWholeLines = (floats: number): number => Math.ceil(floats / LINE_FLOATS) * LINE_FLOATS;

/**
 * Hands out uninitialised views of a few large slabs, lowest address first. A page becomes resident only when first
 * touched, so memory stays at its high-water mark, activations reuse what the KV cache left, and a step neither
 * allocates from the system nor waits for the garbage collector.
 */
export class Arena {
  private readonly slabs = new Map<ArrayBufferLike, Slab>();
  /** Floats that are handed out now. */
  inUse = 0;

  take(floats: number): Float32Array {
    const size = toWholeLines(floats);
    for (const { data, gaps } of this.slabs.values()) {
      const index = gaps.findIndex(({ start, end }) => end - start >= size);
      if (index < 0) continue;
      const gap = gaps[index]!;
      const view = data.subarray(gap.start, gap.start + floats);
      gap.start += size;
      if (gap.start === gap.end) gaps.splice(index, 1);
      this.inUse += size;
      return view;
    }
    const isSmall = this.slabs.size === 0 && size <= FIRST_SLAB_FLOATS;
    // Slabs grow, so that they are few: the end of one that is too short for the KV cache is filled by activations.
    const usual = Math.min(LARGEST_SLAB_FLOATS, Math.max(SLAB_FLOATS, 2 * this.inUse));
    const data = addon().allocate(isSmall ? FIRST_SLAB_FLOATS : Math.max(usual, size));
    this.slabs.set(data.buffer, { data, gaps: [{ start: 0, end: data.length }] });
    return this.take(floats);
  }

  giveBack(view: Float32Array): void {
    const { gaps } = this.slabs.get(view.buffer)!;
    const start = view.byteOffset / Float32Array.BYTES_PER_ELEMENT;
    const freed = { start, end: start + toWholeLines(view.length) };
    const next = gaps.findIndex((gap) => gap.end > start);
    const index = next < 0 ? gaps.length : next;
    const [before, after] = [gaps[index - 1], gaps[index]];
    if (after && after.start < freed.end) throw new Error('a tensor was released twice');
    this.inUse -= freed.end - start;

    const joinsBefore = before?.end === start;
    const joinsAfter = after?.start === freed.end;
    if (joinsBefore) freed.start = before.start;
    if (joinsAfter) freed.end = after.end;
    gaps.splice(index - Number(joinsBefore), Number(joinsBefore) + Number(joinsAfter), freed);
  }
}
