// What the optimizers of `cpu` and `cuda` share: moments in 8 bits, and their division among MPI's ranks.
import { range } from '../util/collections.js';

type Floats = Float32Array;
export type MomentBits = 8 | 32;
export const MOMENTS = ['firstMoment', 'secondMoment'] as const;
export type Moment = (typeof MOMENTS)[number];

export const isMoment = (slot: string): slot is Moment => MOMENTS.includes(slot as Moment);

// kMomentBlock and kMomentBlockWords in native/kernels/moment-codes.h.
const [BLOCK, BLOCK_WORDS] = [256, 65];
// As bitsandbytes' min_8bit_size.
const LEAST_ELEMENTS = 4096;

interface Shape {
  rows: number;
  columns: number;
}

/** Its moments stay in float32, and whole on every rank. */
export const isSmall = ({ rows, columns }: Shape): boolean => rows === 1 || rows * columns < LEAST_ELEMENTS;

/** The 32-bit words that hold one moment of `count` elements. */
export const momentWords = (count: number, bits: MomentBits): number =>
  bits === 8 ? Math.ceil(count / BLOCK) * BLOCK_WORDS : count;

/**
 * Where each rank's elements of a parameter start, and where the last one's end; nothing if it stays whole. Cuts lie
 * between blocks, so 8-bit moments do not depend on them. No rank has more than rank 0.
 */
export function cutsOf(shape: Shape, ranks: number): Int32Array | undefined {
  const size = shape.rows * shape.columns;
  const blocks = Math.ceil(size / BLOCK);
  if (ranks === 1 || isSmall(shape) || blocks < ranks) return undefined;
  return Int32Array.from(range(ranks + 1), (rank) => Math.min(size, BLOCK * Math.ceil((blocks * rank) / ranks)));
}

export interface Seat {
  rank: number;
  ranks: number;
}

export const ALONE: Seat = { rank: 0, ranks: 1 };

/** The elements that a rank updates. */
export function partOf(shape: Shape, { rank, ranks }: Seat): { first: number; count: number } {
  const [first = 0, end = shape.rows * shape.columns] = cutsOf(shape, ranks)?.subarray(rank) ?? [];
  return { first, count: end - first };
}

/** All ranks must make these calls in the same order. They work in place. */
export interface Collectives {
  barrier(): void;
  /** From rank 0. */
  broadcast(values: Floats): void;
  sum(values: Floats): void;
  /** Gives every rank the elements that each of the others has between its cuts. */
  gather(values: Floats | Uint16Array, cuts: Int32Array): void;
}

export interface Peers extends Seat {
  host: Collectives;
  /** No two ranks have the same GPU. */
  ownGpus: boolean;
  patienceSeconds: number;
  /** Ends the job, for an error after which the other ranks would wait for ever. */
  fail: (error: unknown) => never;
}

/** Of a device that can hold moments in 8 bits, and divide them among ranks. */
export interface Optimizer {
  /** Set before any parameter is made. `adamw` and `blend` are then collective, and leave all ranks the same weights. */
  peers?: Peers;
  /** The float32 weights of a `projection` are divided like its moments, since only the optimizer computes with them. */
  readonly dividesValues: boolean;
  /** Collective, before training. Returns a sentence on how GPUs will reach each other. */
  connect?(): string;
  /** Collective, and present once the GPUs are connected directly. */
  sumGradients?(parameters: readonly Shape[]): void;
}

// prettier-ignore
export interface OptimizerKernels {
  sumOfSquares(x: Floats): number;
  /** With `coded` at 1, the moments are in 8 bits. */
  adamw(
    count: number, coded: number, lr: number, beta1: number, beta2: number, epsilon: number, weightDecay: number,
    gradientScale: number, step: number, value: Floats, gradient: Floats, firstMoment: Floats, secondMoment: Floats,
  ): void;
  /** `first` is 1 for the first moment, and 0 for the second. Encoding what was decoded changes nothing. */
  encodeMoments(count: number, first: number, values: Floats, coded: Floats): void;
  decodeMoments(count: number, first: number, values: Floats, coded: Floats): void;
}

export function decoded(kernels: OptimizerKernels, moment: Moment, count: number, coded: Floats): Floats {
  const values = new Float32Array(count);
  kernels.decodeMoments(count, Number(moment === 'firstMoment'), values, coded);
  return values;
}

export function encoded(kernels: OptimizerKernels, moment: Moment, values: Floats): Floats {
  const coded = new Float32Array(momentWords(values.length, 8));
  kernels.encodeMoments(values.length, Number(moment === 'firstMoment'), values, coded);
  return coded;
}
