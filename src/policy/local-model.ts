import { createHash } from 'node:crypto';
import { MOMENTS } from '../device/optimizer.js';
import type { MomentBits } from '../device/optimizer.js';
import { whileAllocating } from '../device/out-of-memory.js';
import type { Device, Parameter, Slot } from '../device/types.js';
import { hashTensor } from '../checkpoint/identity.js';
import { assemble } from './assembly.js';
import type { Assembly, AssemblyOptions } from './assembly.js';
import type { Limits } from '../inference/limits.js';
import { dropCaches } from '../inference/prefix-cache.js';
import { isShared, LocalPasses } from './passes.js';
import type { Network, Passes } from './passes.js';
import { loadMoments, saveModel, saveMoments } from './save.js';
import { momentBitsOf } from './trained-bytes.js';
import type { Scorer } from '../model/scorer.js';
import type { ModelSource } from '../checkpoint/source.js';
import { blueprintOf } from '../families/catalog.js';
import { prepareDevice } from '../nn/needs.js';
import type { Transformer } from '../nn/transformer.js';
import type * as Types from '../model/types.js';
import type { Continuation, Objective, Readout } from '../model/types.js';
import type { NamedTensor, Weights } from '../nn/weights.js';

export type ModelOptions = AssemblyOptions & Pick<Network, 'onShrink'> & { momentBits?: MomentBits };

/** A model whose weights this process holds and changes. On a shared device, other processes compute with it. */
export class LocalModel implements Types.ModelHandle {
  readonly tokenizer: Types.Tokenizer;
  readonly contextLength: number;
  readonly batchInvariant: boolean;
  readonly scorer?: Scorer;
  readonly transformer: Transformer;
  /** Optimizer steps applied so far. */
  updates = 0;
  /** Counts every change to the weights since they were loaded. */
  changes = 0;
  private readonly passes: Passes;
  /** What the optimizer changes. */
  private readonly optimised: Weights[];
  private readonly parameters: Parameter[];
  /** All that it has generated since it was loaded. */
  readonly generated = { replies: 0, tokens: 0 };
  private queue: Promise<unknown> = Promise.resolve();
  private knownHash?: { changes: number; sha256: string };

  private constructor(
    private readonly source: ModelSource,
    private readonly device: Device,
    limits: Limits,
    readonly assembly: Assembly,
    private readonly options: ModelOptions,
  ) {
    // The source's config is of the merged model, whose head an adapter may have untied.
    const [{ tokenizer, files }, { config }] = [source, assembly.base.source];
    const local = new LocalPasses(device, {
      ...assembly,
      config,
      tokenizer,
      files,
      limits,
      frozenTrunk: options.frozenTrunk,
      onShrink: options.onShrink,
    });
    this.passes = isShared(device) ? device.share(local) : local;
    this.tokenizer = tokenizer;
    this.contextLength = config.contextLength;
    this.batchInvariant = device.batchInvariant;
    this.transformer = local.transformer;
    this.scorer = source.scoring?.scorer;
    this.optimised = local.optimised;
    this.parameters = local.parameters;
  }

  static async load(
    source: ModelSource,
    device: Device,
    limits: Limits,
    options: ModelOptions = {},
  ): Promise<LocalModel> {
    // Loading passes through memory that they may hold.
    dropCaches(device);
    await prepareDevice(device, blueprintOf(source.config));
    return new LocalModel(source, device, limits, await assemble(source, device, options), options);
  }

  /** Calls yield to the event loop as they work, so they take turns: none sees the weights change under it. */
  private inTurn<T>(work: () => T | Promise<T>): Promise<T> {
    const result = this.queue.then(work);
    this.queue = result.catch(() => {});
    return result;
  }

  generate(requests: readonly Types.GenerationRequest[], options: Types.GenerateOptions): Promise<Types.Generation[]> {
    return this.inTurn(async () => {
      const generations = await this.passes.generate(requests, options);
      this.generated.replies += generations.length;
      for (const { tokens, given = 0 } of generations) this.generated.tokens += tokens.length - given;
      return generations;
    });
  }

  score(sequences: readonly Continuation[], readout: Types.ScoreOptions): Promise<Types.TokenOutputs[]> {
    return this.inTurn(() => this.passes.score(sequences, readout));
  }

  layerLogits(sequences: readonly Continuation[], signal?: AbortSignal): Promise<Float32Array[]> {
    return this.inTurn(() => this.passes.layerLogits(sequences, signal));
  }

  /** Leaves the objective's gradient in the weights, whose own must be zero. */
  async accumulateGradients(
    sequences: readonly Continuation[],
    objective: Objective,
    readout: Readout,
  ): Promise<Types.GradientResult> {
    this.makeTrainable();
    const { loss, tokens } = await this.passes.accumulate(sequences, objective, readout);
    return { loss, tokens, gradNorm: await this.device.gradientNorm(this.parameters) };
  }

  zeroGradients(): void {
    this.device.zeroGradients(this.parameters);
  }

  measureGradient(
    sequences: readonly Continuation[],
    objective: Objective,
    readout: Readout,
  ): Promise<Types.GradientResult> {
    return this.inTurn(() =>
      this.accumulateGradients(sequences, objective, readout).finally(() => this.zeroGradients()),
    );
  }

  update(
    sequences: readonly Continuation[],
    objective: Objective,
    options: Types.UpdateOptions,
  ): Promise<Types.UpdateResult> {
    return this.inTurn(async () => {
      const result = await this.accumulateGradients(sequences, objective, options);
      if (!Number.isFinite(result.gradNorm) || !Number.isFinite(result.loss)) {
        this.zeroGradients();
        return { ...result, applied: false };
      }
      const { clip, weightDecay, ...settings } = options.optimizer;
      const gradientScale = clip > 0 ? Math.min(1, clip / (result.gradNorm + 1e-6)) : 1;
      const step = { ...settings, gradientScale, step: ++this.updates };
      this.willChange();
      // Gains and biases are not decayed, as in transformers' Trainer.
      const vectors = new Set(this.optimised.flatMap((weights) => weights.vectors()));
      const matrices = this.parameters.filter((parameter) => !vectors.has(parameter));
      this.device.adamw(matrices, { ...step, weightDecay });
      if (vectors.size > 0) this.device.adamw([...vectors], { ...step, weightDecay: 0 });
      return { ...result, applied: true };
    });
  }

  async afterStep<T>(
    sequences: readonly Continuation[],
    objective: Objective,
    { lr, ...readout }: Readout & { lr: number },
    work: () => Promise<T>,
  ): Promise<T> {
    const { device } = this;
    const saved = new Map<Parameter, Float32Array>();
    try {
      await this.inTurn(async () => {
        const { gradNorm } = await this.accumulateGradients(sequences, objective, readout);
        for (const parameter of Number.isFinite(gradNorm) ? this.parameters : []) {
          const before = (await device.read(parameter, 'value')).slice();
          const gradient = await device.read(parameter, 'gradient');
          saved.set(parameter, before);
          device.write(parameter, 'value', (values) => {
            for (let at = 0; at < values.length; at++) values[at] = before[at]! - lr * gradient[at]!;
          });
        }
        this.zeroGradients();
      });
      return await work();
    } finally {
      await this.inTurn(() => {
        dropCaches(device);
        for (const [parameter, before] of saved) device.write(parameter, 'value', (values) => values.set(before));
      });
    }
  }

  blend(other: Types.ModelHandle, share: number): Promise<void> {
    return this.inTurn(async () => {
      const alike = ({ rows, columns }: Parameter, at: number): boolean =>
        rows === this.parameters[at]?.rows && columns === this.parameters[at].columns;
      if (
        !(other instanceof LocalModel) ||
        other.parameters.length !== this.parameters.length ||
        !other.parameters.every(alike)
      )
        throw new Error('only models of one shape can be blended');
      if (this.options.fixed || other.options.fixed) throw new Error('a frozen model cannot be blended');
      if (other !== this) await other.queue;
      this.willChange();
      this.parameters.forEach((parameter, at) => this.device.blend(parameter, other.parameters[at]!, share));
    });
  }

  changeHead(change: (weights: Float32Array) => void): Promise<void> {
    return this.inTurn(async () => {
      const weight = this.assembly.valueHead!.all()[0]!;
      const values = (await this.device.read(weight, 'value')).slice();
      change(values);
      this.willChange();
      this.device.write(weight, 'value', (held) => held.set(values));
    });
  }

  private willChange(): void {
    this.changes++;
    dropCaches(this.device);
  }

  private makeTrainable(): void {
    if (this.options.fixed) throw new Error('a frozen model cannot be trained');
    dropCaches(this.device);
    try {
      for (const weights of this.optimised)
        for (const spec of weights.specs)
          this.device.makeTrainable(weights.of(spec), momentBitsOf(spec, this.options.momentBits));
    } catch (error) {
      throw whileAllocating("The model's gradients and optimizer state", error);
    }
  }

  /** Those that training changes. */
  async *tensors(slot: Slot): AsyncIterable<NamedTensor> {
    for (const weights of this.assembly.own) if (weights.role === 'trained') yield* weights.tensors(slot);
  }

  /** Of the float32 weights with their names, whatever files they came from. An adapter's covers its base's. */
  async weightsSha256(): Promise<string> {
    const { base, adapter, valueHead } = this.assembly;
    if (base.sha256 !== undefined && !adapter && !valueHead) return base.sha256;
    return this.inTurn(async () => {
      if (this.knownHash?.changes === this.changes) return this.knownHash.sha256;
      const hash = createHash('sha256').update(
        `${base.sha256 ?? ''}${adapter ? Math.fround(adapter.blueprint.scale) : ''}`,
      );
      for await (const { name, values } of this.tensors('value')) hashTensor(hash, name, values);
      this.knownHash = { changes: this.changes, sha256: hash.digest('hex') };
      return this.knownHash.sha256;
    });
  }

  /** The gradient is checked before each update; this catches a step so large that it overflowed the weights. */
  weightsAreFinite(): Promise<boolean> {
    return this.inTurn(async () => {
      for await (const { values } of this.tensors('value')) if (!allFinite(values)) return false;
      return true;
    });
  }

  /** Writes a Hugging Face model or a PEFT adapter into an existing folder. */
  save(folder: string): Promise<void> {
    return this.inTurn(() => saveModel(this.source, this.assembly, folder));
  }

  saveOptimizer(file: string, metadata?: Record<string, string>): Promise<void> {
    return this.inTurn(() => saveMoments(this.optimised, file, metadata));
  }

  loadOptimizer(file: string, updates: number): void {
    this.makeTrainable();
    loadMoments(this.optimised, file);
    this.updates = updates;
  }

  /** As if it had never been updated. */
  resetOptimizer(): void {
    if (this.updates === 0) return;
    for (const parameter of this.parameters)
      for (const slot of MOMENTS) this.device.write(parameter, slot, (values) => values.fill(0));
    this.updates = 0;
  }

  dispose(): void {
    this.passes.dispose();
    const { base, own } = this.assembly;
    for (const weights of new Set([...own, base.weights]))
      if (weights !== this.options.sharedBase?.weights) weights.dispose();
  }
}

function allFinite(values: Float32Array): boolean {
  let zero = 0;
  for (let index = 0; index < values.length; index++) zero += values[index]! * 0;
  return zero === 0;
}
