// The coarse operations that the transformer is written over. An operation returns its result, and the caller
// releases it. A device owns its weight layouts, its key-value storage and the accumulation of gradients.
import type { ForestBatch, ForestLayout, Format, Parameter, Tensor } from './data.js';
import type { DeltaRule } from './delta-rule.js';
import type { Experts } from './experts.js';
import type { Memory, Storage } from './memory.js';
import type { MomentBits, Optimizer } from './optimizer.js';
import type { Recurrent } from './recurrent.js';

export * from './data.js';
export type { Storage };

export type Slot = 'value' | 'gradient' | 'firstMoment' | 'secondMoment';

/** `mixed` lets matrix products round their operands to 16 bits, and a GPU its activations. Weights stay float32. */
export type Precision = 'mixed' | 'float32';

export interface Norm {
  epsilon: number;
  /** Subtracts each row's mean first, which makes RMS normalisation LayerNorm. */
  centred: boolean;
  /** Added to the gain. */
  offset?: number;
}

/** RMS norms within a row of qkv: of `heads` runs of `querySize`, then of `kvHeads` runs of `keySize`. */
export interface HeadNorm extends Omit<Norm, 'centred'> {
  heads: number;
  kvHeads: number;
  querySize: number;
  keySize: number;
}

export type GateActivation = 'silu' | 'gelu';

export interface AttentionShape {
  heads: number;
  kvHeads: number;
  headSize: number;
  /** A token sees this many positions, its own among them. Without it, it sees all its ancestors. */
  window?: number;
  /** Multiplies the scores. By default it is 1 / sqrt(headSize). */
  scale?: number;
  /** Queries are also multiplied by 1 + rate * ln(1 + floor(position / interval)). */
  queryGrowth?: { rate: number; interval: number };
  /** How many of a head's elements are rotated, from its first on: even, and 0 where positions are learned. */
  rotarySize: number;
  /** [position][cosines, then sines: rotarySize / 2 each]. Element i turns with element i + rotarySize / 2. */
  rotary: Float32Array;
}

/** Attention's result, with whatever the device saved for its backward pass. `Device.release` frees both. */
export interface Attended {
  readonly output: Tensor;
}

export interface LinearOptions {
  bias?: Parameter;
  residual?: Tensor;
  /** Of the result; by default, that of `x`. A scalar head asks for float32. */
  format?: Format;
}

/** One layer's keys and values. */
export interface KvCache {
  readonly pageCount: number;
}

export interface Softmax {
  temperature: number;
  /** Ids from here on have probability 0. */
  vocabulary: number;
}

/** Row r is asked for `ids[offsets[r]]` to `ids[offsets[r + 1] - 1]`. */
export interface Targets {
  offsets: Int32Array;
  ids: Int32Array;
}

/** A log-probability for each target, and an entropy for each row; or the gradients of those. */
export interface HeadValues {
  logProbs: Float32Array;
  entropies: Float32Array;
}

/** Applied in this order, as in transformers. */
export interface Truncation {
  /** 0 keeps every id. */
  topK: number;
  topP: number;
  /** Keeps the ids that are at least this share as probable as the likeliest. */
  minP?: number;
}

export interface Draw extends Truncation {
  /** One in [0, 1) for each row. */
  uniforms: Float64Array;
}

export interface Sampled extends HeadValues {
  ids: Int32Array;
}

/** The language head on a chunk of rows. Its logits are the device's own affair. `Device.release` frees it. */
export interface Head {
  logProbs(targets: Targets): Promise<HeadValues>;
  /** After `logProbs`, once: the gradient of the head's input. Adds to that of its weight. It must still be released. */
  backward(gradients: HeadValues): Tensor;
  /** [row][count]: the most probable ids, in falling order. */
  topIds(count: number): Promise<Int32Array>;
  /** The log-probabilities are those before any truncation. */
  sample(draw: Draw): Promise<Sampled>;
}

/** LoRA on the language head. The logits gain `narrow(x)` times the transpose of `weight`. */
export interface HeadAdapter {
  weight: Parameter;
  narrow(x: Tensor): Tensor;
  /** Consumes `dx`, and adds the adapter's share to it. */
  backward(x: Tensor, dLogits: Tensor, dx: Tensor): Tensor;
}

export interface DecoderPlan extends Truncation {
  /** The most completions at once. */
  replies: number;
  /** No position reaches this. */
  positions: number;
  /**
   * Runs the model on one token for each completion, synchronously, and returns the head on all the rows. It releases all else
   * that it made (the decoder releases the head; the head does not need its input for sampling). It is recorded and
   * replayed, so it must do the same for any batch of one size: `batch.ids` and `batch.layout.positions` stand for
   * buffers on the device, and are to be handed to `embed` and `attention` as they are (the same objects). On the host,
   * the positions all read `positions - 1`.
   */
  step(batch: ForestBatch): Head;
}

/** Generates several tokens for each completion on fixed buffers, feeding each back in without the host. */
export interface Decoder {
  /** The most that one `run` takes. */
  readonly steps: number;
  /**
   * `batch` has exactly one new token for each completion, the last of a leaf. Row r takes `counts[r]` steps, so its segment
   * must list pages for `counts[r] - 1` tokens more than its length. `uniforms` and the results are [step][row], for
   * max(counts) steps. Results past a row's count mean nothing.
   */
  run(batch: ForestBatch, counts: Int32Array, uniforms: Float64Array): Promise<Sampled>;
  release(): void;
}

export interface AdamStep {
  lr: number;
  beta1: number;
  beta2: number;
  epsilon: number;
  weightDecay: number;
  gradientScale: number;
  /** From 1. */
  step: number;
}

/** An optional member of `Device`, which only some models use. */
export type Need = keyof Device;

export interface Device {
  /** Names everything about the device that decides a result's last bits, such as `cpu avx2 int16`. */
  readonly description: string;
  /** A row's results do not depend on its batch, so sampling and training give the same log-probabilities. */
  readonly batchInvariant: boolean;
  /** Of the tensors that `embed`, `zeros` and `upload` make. */
  readonly format: Format;
  readonly memory: Memory;
  readonly deltaRule?: DeltaRule;
  /** Without it, moments are float32, and whole on every rank. */
  readonly optimizer?: Optimizer;
  readonly recurrent?: Recurrent;
  readonly experts?: Experts;

  /** Awaited before a model with these shapes of attention and these needs first runs. Compiles, or refuses. */
  prepare?(shapes: readonly AttentionShape[], needs?: readonly Need[]): Promise<void>;
  /**
   * Runs one micro-batch or one generation step, while no other runs on this device. If it throws, every Tensor, Attended
   * and Head that it made and has not released is released. `work` must not wait for another pass.
   */
  pass?<T>(work: () => Promise<T>): Promise<T>;

  createParameter(rows: number, columns: number, storage: Storage): Parameter;
  /** Gives it a zero gradient and zero moments, unless it has them. */
  makeTrainable(parameter: Parameter, bits?: MomentBits): void;
  /** `fill` must set every element: of a moment that ranks divide, those of this rank's part. */
  write(parameter: Parameter, slot: Slot, fill: (values: Float32Array) => void): void;
  /**
   * Writes `count` rows of the value, so that a parameter need not pass whole through the host's memory. One in `nf4`
   * is rounded in blocks that begin with these rows.
   */
  writeRows?(parameter: Parameter, first: number, count: number, fill: (values: Float32Array) => void): void;
  /** Valid until the parameter next changes. Of a slot that ranks divide, this rank's part. */
  read(parameter: Parameter, slot: Slot): Promise<Float32Array>;
  /** Moves `target` a share of the way to `source`. */
  blend(target: Parameter, source: Parameter, share: number): void;
  /** With `from`, which it consumes, it begins with that smaller cache's pages. If it throws, `from` is still held. */
  createCache(shape: AttentionShape, pageCount: number, from?: KvCache): KvCache;
  release(...held: (Tensor | Parameter | KvCache | Attended | Head)[]): void;

  embed(table: Parameter, ids: Int32Array): Tensor;
  embedBackward(table: Parameter, ids: Int32Array, dy: Tensor): void;
  zeros(rows: number, columns: number): Tensor;
  upload(rows: number, columns: number, values: Float32Array): Tensor;
  /** A copy. */
  download(x: Tensor): Promise<Float32Array>;
  /** The same memory in rows of another length. To release either is to release both. A device with `recurrent` has it. */
  reshape?(x: Tensor, columns: number): Tensor;
  gatherRows(x: Tensor, indices: Int32Array): Tensor;
  /** Consumes `target`. */
  addRows(target: Tensor, indices: Int32Array, rows: Tensor): Tensor;
  sliceColumns(x: Tensor, first: number, count: number, scale: number): Tensor;
  /** Consumes `target`, and adds `scale` times `part` to its columns from `first` on. */
  addColumns(target: Tensor, first: number, part: Tensor, scale: number): Tensor;

  // A backward operation returns the gradient of its input, and adds to that of its parameter if it is trainable.
  linear(x: Tensor, weight: Parameter, options?: LinearOptions): Tensor;
  linearBackward(x: Tensor, weight: Parameter, dy: Tensor): Tensor;
  /** Consumes `x`. */
  addBias(x: Tensor, bias: Parameter): Tensor;
  biasBackward(bias: Parameter, dy: Tensor): void;
  norm(x: Tensor, gain: Parameter, norm: Norm): Tensor;
  /** Adds `carried`, the gradient along the residual path, to the result. */
  normBackward(x: Tensor, gain: Parameter, norm: Norm, dy: Tensor, carried?: Tensor): Tensor;
  /** The values pass unchanged. `gain` is one row: the queries' gain, then the keys'. */
  normHeads(qkv: Tensor, gain: Parameter, norm: HeadNorm): Tensor;
  normHeadsBackward(qkv: Tensor, gain: Parameter, norm: HeadNorm, dy: Tensor): Tensor;
  /** GPT-2's tanh approximation. */
  gelu(x: Tensor): Tensor;
  geluBackward(x: Tensor, dy: Tensor): Tensor;
  /** A row of x is gates, then values: activation(gate) * value, by default with SiLU. */
  gate(x: Tensor, activation?: GateActivation): Tensor;
  gateBackward(x: Tensor, dy: Tensor, activation?: GateActivation): Tensor;
  /**
   * Consumes `qkv`, a row of which is its query, key and value heads. Without a cache, every token of the forest must
   * be new.
   */
  attention(qkv: Tensor, shape: AttentionShape, layout: ForestLayout, cache?: KvCache): Attended;
  /** Only of attention without a cache. Does not consume its arguments. */
  attentionBackward(attended: Attended, dy: Tensor): Tensor;

  /** `x` must be held until `backward`. */
  head(x: Tensor, weight: Parameter, softmax: Softmax, adapter?: HeadAdapter): Head;
  /** A device without one samples a step at a time, through `head`. */
  createDecoder?(plan: DecoderPlan): Decoder;

  zeroGradients(parameters: readonly Parameter[]): void;
  gradientNorm(parameters: readonly Parameter[]): Promise<number>;
  /** Also zeroes the gradients. */
  adamw(parameters: readonly Parameter[], step: AdamStep): void;
}
