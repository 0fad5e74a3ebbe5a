// From the specs of a model's attention blocks to the shapes that a device takes.
import type { HeadCounts } from '../device/memory.js';
import type { AttentionShape } from '../device/types.js';
import { canonicalJson } from '../util/hash.js';
import { rotaryTable } from './rotary.js';
import type { Rotary } from './rotary.js';

export interface AttentionSpec extends HeadCounts, Pick<AttentionShape, 'window' | 'scale' | 'queryGrowth'> {
  /** Absent where positions are learned, or not told. */
  rotary?: Rotary;
}

/** Equal specs get one shape, so that a device plans once for them all, and equal rotations get one table. */
export class AttentionShapes {
  private readonly bySpec = new Map<AttentionSpec, AttentionShape>();
  private positions = 0;

  constructor(specs: readonly AttentionSpec[]) {
    const distinct = new Map<string, AttentionShape>();
    for (const spec of specs) {
      const [key, { rotary, ...rest }] = [canonicalJson(spec), spec];
      if (!distinct.has(key)) distinct.set(key, { ...rest, rotarySize: rotary?.size ?? 0, rotary: new Float32Array() });
      this.bySpec.set(spec, distinct.get(key)!);
    }
  }

  of(spec: AttentionSpec): AttentionShape {
    return this.bySpec.get(spec)!;
  }

  distinct(): AttentionShape[] {
    return [...new Set(this.bySpec.values())];
  }

  /** Makes the rotary tables cover this many positions. */
  reach(positions: number): void {
    if (positions <= this.positions) return;
    this.positions = 2 * positions;
    const tables = new Map<string, Float32Array>();
    for (const [{ rotary }, shape] of this.bySpec) {
      if (!rotary) continue;
      const key = canonicalJson(rotary);
      if (!tables.has(key)) tables.set(key, rotaryTable(rotary, this.positions));
      shape.rotary = tables.get(key)!;
    }
  }
}
