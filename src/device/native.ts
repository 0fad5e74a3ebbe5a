// The addon built from native/. Sizes come first, then inputs, then outputs; every call checks them and throws.
import { createRequire } from 'node:module';
import { messageOf, RunError } from '../util/errors.js';
import { packagePath } from '../util/paths.js';
import type { RecurrentKernels } from './cpu/recurrent-kernels.js';
import type { ScanLaunch } from './delta-rule.js';
import type { OptimizerKernels } from './optimizer.js';

type Floats = Float32Array;

// prettier-ignore
export type AttentionPlan = [
  tokens: number, heads: number, kvHeads: number, headSize: number, rotarySize: number, window: number,
  scale: number, growthRate: number, growthInterval: number,
  pageCount: number, segmentCount: number, pageTableLength: number, rotary: Floats, positions: Int32Array,
  slots: Int32Array, pageTable: Int32Array, segments: Int32Array,
];
// prettier-ignore
export type DeltaArrays = [
  tokens: number, keyHeads: number, valueHeads: number, keySize: number, valueSize: number, qkv: Floats, gates: Floats,
  decay: Floats, errors: Optional, partials: Optional,
];
export type SoftmaxPlan = [rows: number, width: number, vocabulary: number, temperature: number];
type LinearShape = [rows: number, inputs: number, outputs: number];
type NormShape = [rows: number, width: number, epsilon: number, offset: number, centred: number];
type HeadNormShape = [
  rows: number,
  heads: number,
  kvHeads: number,
  querySize: number,
  keySize: number,
  epsilon: number,
  offset: number,
];
/** Columns of a matrix, from `first` on, times `scale`. */
export type Columns = [rows: number, columns: number, first: number, scale: number, data: Floats];
type Optional = Floats | undefined;
type RowMap = [count: number, tableRows: number, width: number, indices: Int32Array, table: Floats, rows: Floats];
type Logits = [...SoftmaxPlan, logits: Floats, offsets: Int32Array, ids: Int32Array];
type Ragged = [count: number, offsets: Int32Array];
type LossArrays = [outputs: Floats, anchors: Floats, weights: Floats, gradients: Floats];
export type LossTokens = [count: number, ...LossArrays];
export type LossSequences = [...Ragged, ...LossArrays];
type ClipRange = [low: number, high: number, dual: number, logLimit: number, slack: Optional];

export interface LossSum {
  value: number;
  clippedTokens: number;
}

/** A row of `statistics` is its largest logit, its log-normaliser and its entropy. */
export const STATISTICS_PER_ROW = 3;

/** What works on weights in one packed form. */
export interface Packing {
  packedFloats(outputs: number, inputs: number): number;
  pack(outputs: number, inputs: number, weight: Floats, packed: Floats): void;
  packRows(outputs: number, inputs: number, first: number, count: number, rows: Floats, packed: Floats): void;
  linear(...call: [...LinearShape, x: Floats, packed: Floats, residual: Floats | undefined, y: Floats]): void;
  frozenBackward(...call: [...LinearShape, packed: Floats, dy: Floats, dx: Floats]): void;
  unpackRows(...call: RowMap): void;
}

// prettier-ignore
export interface Kernels extends Packing, OptimizerKernels, RecurrentKernels {
  arithmetic: 'float32' | 'bfloat16' | 'int16';
  nf4: Packing;
  nf4RowWords(inputs: number): number;
  quantizeRows(rows: number, inputs: number, weight: Floats, words: Floats): void;
  linearBackward(...call: [...LinearShape, x: Floats, weight: Floats, dy: Floats, dx: Floats, dWeight: Floats]): void;
  /** Sets the second's columns to the sum of both. The first may be one row that stands for all. */
  combine(...call: [rows: number, width: number, ...Columns, ...Columns]): void;
  sumRows(rows: number, width: number, x: Floats, sums: Floats): void;
  mixRows(
    rows: number, count: number, tableRows: number, width: number, indices: Int32Array, factors: Optional,
    table: Floats, residual: Optional, y: Floats,
  ): void;
  dotRows(rows: number, width: number, a: Floats, b: Floats, dots: Floats): void;
  norm(...call: [...NormShape, x: Floats, gain: Floats, y: Floats]): void;
  normBackward(
    ...call: [...NormShape, x: Floats, gain: Floats, dy: Floats, carried: Optional, dx: Floats, dGain: Optional]
  ): void;
  normHeads(...call: [...HeadNormShape, x: Floats, gain: Floats, y: Floats]): void;
  normHeadsBackward(...call: [...HeadNormShape, x: Floats, gain: Floats, dy: Floats, dx: Floats, dGain: Optional]): void;
  gelu(rows: number, width: number, x: Floats, y: Floats): void;
  geluBackward(rows: number, width: number, x: Floats, dy: Floats, dx: Floats): void;
  gate(rows: number, width: number, gelu: number, x: Floats, y: Floats): void;
  gateBackward(rows: number, width: number, gelu: number, x: Floats, dy: Floats, dx: Floats): void;
  gatherRows(...call: RowMap): void;
  scatterAddRows(...call: RowMap): void;
  pageFloats(kvHeads: number, headSize: number): number;
  attention(...call: [...AttentionPlan, qkv: Floats, pages: Floats, y: Floats]): void;
  attentionBackward(...call: [...AttentionPlan, qkv: Floats, dy: Floats, dQkv: Floats]): void;
  deltaScan(
    ...call: [...DeltaArrays, listed: number, ...ScanLaunch, spans: Int32Array, links: Int32Array, states: Floats, y: Floats]
  ): void;
  deltaGradients(...call: [...DeltaArrays, dQkv: Floats, dGates: Floats, dDecay: Floats]): void;
  logProbs(...call: [...Logits, logProbs: Floats, statistics: Floats]): void;
  logProbsBackward(...call: [...Logits, statistics: Floats, dLogProbs: Floats, dEntropies: Floats]): void;
  topIds(...call: [...SoftmaxPlan, count: number, logits: Floats, ids: Int32Array]): void;
  sample(
    ...call: [
      ...SoftmaxPlan, topK: number, topP: number, logits: Floats, uniforms: Float64Array, ids: Int32Array,
      logProbs: Floats, statistics: Floats, minP: number,
    ]
  ): void;
  /** Multiplies in registers on every thread, and returns the number of operations. */
  spinArithmetic(rounds: number): number;
}

export interface InstructionSet {
  name: string;
  float32: Kernels;
  mixed: Kernels;
}

/** native/policy.h describes them. `baseline` and `spread` count along its enumerations. */
// prettier-ignore
export interface PolicyKernels {
  groupAdvantages(
    ...call: [
      ...Ragged, rewards: Float64Array, lengths: Float64Array, baseline: number, spread: number, epsilon: number,
      advantages: Float64Array,
    ]
  ): void;
  discountedAdvantages(
    ...call: [
      ...Ragged, rewards: Floats, values: Optional, mask: Optional, baselines: Optional, gamma: number,
      lambda: number, advantages: Floats,
    ]
  ): void;
  whiten(count: number, x: Floats, mask: Optional, correction: number, epsilon: number, floor: number): void;
  clippedLoss(...call: [...LossTokens, advantages: Floats, ...ClipRange]): LossSum;
  sequenceClippedLoss(...call: [...LossSequences, advantages: Floats, ...ClipRange]): LossSum;
  geometricLoss(...call: [...LossSequences, advantages: Floats, low: number, high: number]): LossSum;
  clippedWeightLoss(...call: [...LossTokens, advantages: Floats, least: number, most: number]): LossSum;
  softClippedLoss(...call: [...LossTokens, advantages: Floats, positive: number, negative: number]): LossSum;
  valueLoss(...call: [...LossTokens, targets: Floats, clip: number]): LossSum;
  klLoss(...call: [...LossTokens, estimator: number]): LossSum;
  klEstimates(count: number, logProbs: Floats, anchors: Floats, estimator: number, estimates: Floats): void;
}

export interface Addon extends PolicyKernels {
  /** Those that this processor can run, fastest first. */
  instructionSets: InstructionSet[];
  setThreads(threads: number): void;
  /** Uninitialised. */
  allocate(floats: number): Floats;
}

let loaded: Addon | undefined;

/** RLR_ADDON names another build, such as a sanitised or cross-compiled one. */
export function addon(): Addon {
  const path = process.env.RLR_ADDON || packagePath('native', 'build', 'Release', 'rlr.node');
  try {
    return (loaded ??= createRequire(import.meta.url)(path) as Addon);
  } catch (error) {
    const cause = messageOf(error).split('\n')[0]!;
    throw new RunError(`The native kernels did not load (${cause}). Run \`npm run install\` in ${packagePath()}.`);
  }
}
