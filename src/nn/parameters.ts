// Which Hugging Face tensors a parameter is made of. Needs no device.
import { NF4_BLOCK } from '../device/nf4.js';
import { range } from '../util/collections.js';
import { sum } from '../util/numbers.js';

/** A tensor as Hugging Face names and shapes it. */
export interface TensorSpec {
  name: string;
  shape: number[];
  /** Where a checkpoint that lacks it may hold it instead: within a larger tensor, from an element on. */
  fused?: { name: string; shape: number[]; first: number };
}

/** A tensor, or `size` of its elements from `first` on. */
export interface TensorPiece extends TensorSpec {
  first?: number;
  size?: number;
}

/** Sets every element of `into` from the tensor of that name. Its pieces are asked for in order. */
export type TensorReader = (tensor: TensorPiece, into: Float32Array) => void;

/** Tensors that lie one after another in one parameter. */
export interface ParameterSpec {
  rows: number;
  columns: number;
  use: 'vector' | 'table' | 'projection' | 'table and projection';
  tensors: TensorSpec[];
  /** Its one tensor is stored as [columns][rows], as GPT-2's projections are. */
  transposed?: boolean;
  /** `lora.quantize` applies to it. */
  quantizable?: boolean;
  /** Of an expert's: the share of the tokens that pass through it, on average. */
  share?: number;
}

export const sizeOf = ({ shape, size }: TensorPiece): number => size ?? shape.reduce((a, b) => a * b);

export const PIECE_ELEMENTS = 2 ** 21;

/** Cuts a large matrix between rows, and never inside a block of 4-bit weights. */
export function piecesOf(tensor: TensorSpec): TensorPiece[] {
  const [whole, columns] = [sizeOf(tensor), tensor.shape.at(-1)!];
  const step = NF4_BLOCK * columns * Math.ceil(PIECE_ELEMENTS / NF4_BLOCK / columns);
  if (whole <= step) return [tensor];
  const pieceAt = (first: number): TensorPiece => ({ ...tensor, first, size: Math.min(step, whole - first) });
  return range(Math.ceil(whole / step)).map((at) => pieceAt(at * step));
}

/** Returns a tensor's values in one shared buffer, so they are valid until the next call. */
export function bufferedReader(read: TensorReader): (tensor: TensorPiece) => Float32Array {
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

/** Those that one token passes through. */
export const countActiveWeights = (specs: readonly ParameterSpec[]): number =>
  sum(specs.map(({ rows, columns, share = 1 }) => rows * columns * share));

export function transpose(from: Float32Array, rows: number, columns: number, into: Float32Array): void {
  // In strips, so that both sides stay in cache.
  for (let first = 0; first < rows; first += 16) {
    const end = Math.min(rows, first + 16);
    for (let column = 0; column < columns; column++) {
      for (let row = first; row < end; row++) into[column * rows + row] = from[row * columns + column]!;
    }
  }
}
