// Weights at 4 bits, on the host. native/kernels/nf4.h has the rounding, and native/kernels.h the layout.
import { addon } from './native.js';

/** Each block of this many weights has one scale. */
export const NF4_BLOCK = 64;
export const NF4_BYTES = 0.5 + Float32Array.BYTES_PER_ELEMENT / NF4_BLOCK;

const kernels = () => addon().instructionSets[0]!.float32;

export const nf4RowBytes = (columns: number): number => 4 * kernels().nf4RowWords(columns);

/** Row after row, as a GPU holds them. */
export function quantizeRows(values: Float32Array, columns: number): Float32Array {
  const rows = values.length / columns;
  const words = new Float32Array(rows * kernels().nf4RowWords(columns));
  kernels().quantizeRows(rows, columns, values, words);
  return words;
}

/** Replaces each value by the one that 4 bits hold of it. */
export function roundToNf4(values: Float32Array, columns: number): void {
  const [rows, { nf4 }] = [values.length / columns, kernels()];
  const packed = new Float32Array(nf4.packedFloats(rows, columns));
  nf4.pack(rows, columns, values, packed);
  const all = new Int32Array(rows).map((_, row) => row);
  nf4.unpackRows(rows, rows, columns, all, packed, values);
}
