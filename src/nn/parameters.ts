// Which Hugging Face tensors a parameter is made of. Needs no device.
import { sum } from '../util/numbers.js';

/** A tensor as Hugging Face names and shapes it. */
export interface TensorSpec {
  name: string;
  shape: number[];
}

/** Sets every element of `into` from the tensor of that name. */
export type TensorReader = (tensor: TensorSpec, into: Float32Array) => void;

/** Tensors that lie one after another in one parameter. */
export interface ParameterSpec {
  rows: number;
  columns: number;
  use: 'vector' | 'table' | 'projection' | 'table and projection';
  tensors: TensorSpec[];
  /** Its one tensor is stored as [columns][rows], as GPT-2's projections are. */
  transposed?: boolean;
}

export const sizeOf = ({ shape }: TensorSpec): number => shape.reduce((a, b) => a * b);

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

export function matrixSpec(name: string, rows: number, columns: number, use: ParameterSpec['use']): ParameterSpec {
  return { rows, columns, use, tensors: [{ name, shape: [rows, columns] }] };
}

export function vectorSpec(sizes: [name: string, size: number][]): ParameterSpec {
  const tensors = sizes.map(([name, size]) => ({ name, shape: [size] }));
  return { rows: 1, columns: sum(tensors.map(sizeOf)), use: 'vector', tensors };
}

export const tensorsIn = (specs: readonly ParameterSpec[]): TensorSpec[] => specs.flatMap(({ tensors }) => tensors);

export const countWeights = (specs: readonly ParameterSpec[]): number =>
  sum(specs.map(({ rows, columns }) => rows * columns));

export function transpose(from: Float32Array, rows: number, columns: number, into: Float32Array): void {
  // In strips, so that both sides stay in cache.
  for (let first = 0; first < rows; first += 16) {
    const end = Math.min(rows, first + 16);
    for (let column = 0; column < columns; column++) {
      for (let row = first; row < end; row++) into[column * rows + row] = from[row * columns + column]!;
    }
  }
}
