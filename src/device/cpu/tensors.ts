// What the cpu device holds.
import type { Packing } from '../native.js';
import type * as Types from '../types.js';
import type { Arena } from './arena.js';

export interface Tensor extends Types.Tensor {
  data: Float32Array;
}

/** Uninitialised. */
export function emptyIn(arena: Arena, rows: number, columns: number): Tensor {
  return { rows, columns, format: 'float32', data: arena.take(rows * columns) };
}

export interface Parameter extends Types.Parameter {
  /** A frozen parameter has none. */
  slots: Partial<Record<Types.Slot, Float32Array>>;
  /** The value as the forward product reads it; kept up to date by `write` and `adamw`. */
  packed?: Float32Array;
  packing: Packing;
}
