// What a model computes on a batch. None of it changes the weights, so a batch can be divided among copies of them.
import { OutOfMemory } from '../device/out-of-memory.js';
import { inPass } from '../device/pass.js';
import type { Device, ForestBatch, Parameter, Tensor } from '../device/types.js';
import { breathe } from '../util/breathe.js';
import type { Blueprint } from '../nn/blueprint.js';
import type { TransformerConfig } from '../families/config.js';
import { finerSplit, Fitting } from '../inference/fitting.js';
import { Generator } from '../inference/generate.js';
import { differentiateHeads, scatterOutputs, scoreHeads } from './head.js';
import type { AwaitedObjective, HeadRequest, Heads } from './head.js';
import type { Adapter } from '../nn/adapter.js';
import { readLayerLogits } from './lens.js';
import { bytesPerToken } from './memory.js';
import { SeenTokens } from './seen-tokens.js';
import { headChunkRows } from '../inference/limits.js';
import type { Limits } from '../inference/limits.js';
import { buildMicroBatch, splitBatch } from '../inference/micro-batches.js';
import type { MicroBatch } from '../inference/micro-batches.js';
import { makeRoom, PrefixCache } from '../inference/prefix-cache.js';
import { Transformer } from '../nn/transformer.js';
import type { TrainingPass } from '../nn/transformer.js';
import type * as Types from '../model/types.js';
import type { Continuation, Readout } from '../model/types.js';
import type { Weights } from '../nn/weights.js';

/** A model whose weights are on a device. */
export interface Network {
  config: TransformerConfig;
  tokenizer: Types.Tokenizer;
  /** Those that the tokenizer was made from. */
  files: Record<string, string>;
  limits: Limits;
  base: { blueprint: Blueprint; weights: Weights };
  adapter?: Adapter;
  valueHead?: Weights;
  /** Training changes only the scalar head. */
  frozenTrunk?: boolean;
  /** Told of the limits that changed, after a call that ran out of memory and went on. */
  onShrink?: (changes: Partial<Limits>) => void;
}

export type Accumulated = Omit<Types.GradientResult, 'gradNorm'>;

export interface Passes extends Required<Pick<Types.ModelHandle, 'generate' | 'score' | 'layerLogits'>> {
  /** Gives the weights the objective's gradient. They must be trainable, and their gradient zero. */
  accumulate(sequences: readonly Continuation[], objective: Types.Objective, readout: Readout): Promise<Accumulated>;
  dispose(): void;
}

/** A device whose parameters other processes hold too. */
export interface SharedDevice extends Device {
  readonly ranks: number;
  /** This process's part of it, whose changes the others do not repeat. */
  readonly own: Device;
  share(local: LocalPasses): Passes;
}

export const isShared = (device: Device): device is SharedDevice => (device as SharedDevice).ranks > 1;

type ThroughHeads = <T>(hidden: Tensor, use: (heads: Heads, request: HeadRequest) => Promise<T>) => Promise<T>;

/** What a call does with each micro-batch. */
interface BatchWork {
  signal?: AbortSignal;
  /** Present if it trains. `undo` takes back what all its micro-batches did. */
  backward?: { undo(): void };
  run(batch: MicroBatch, throughHeads: ThroughHeads, limits: Limits): Promise<void>;
}

export class LocalPasses implements Passes {
  readonly transformer: Transformer;
  private readonly heads: Omit<Heads, 'chunkRows'>;
  private readonly bytesPerToken: { cached: number; working: number };
  private readonly cache: PrefixCache;
  /** The network's, until memory runs out. */
  private limits: Limits;
  /** What an optimizer changes. */
  readonly optimised: Weights[];
  readonly parameters: Parameter[];

  constructor(
    private readonly device: Device,
    readonly network: Network,
  ) {
    const { tokenizer, base, adapter, valueHead, frozenTrunk } = network;
    this.transformer = new Transformer(device, base.blueprint, base.weights, adapter);
    this.bytesPerToken = bytesPerToken(base.blueprint, device.memory);
    this.cache = new PrefixCache(this.transformer, this.bytesPerToken);
    this.limits = network.limits;
    // A frozen model's new adapter would change nothing, so it has none.
    const trunk = adapter?.weights ?? (base.weights.role === 'under-adapter' ? undefined : base.weights);
    this.optimised = [frozenTrunk && valueHead ? undefined : trunk, valueHead].filter((weights) => !!weights);
    this.parameters = this.optimised.flatMap((weights) => weights.all());
    const [weight, bias] = valueHead?.all() ?? [];
    this.heads = {
      device,
      language: this.transformer.head,
      adapter: this.transformer.headAdapter,
      vocabulary: tokenizer.size,
      values: weight && { weight, bias },
    };
  }

  private check(sequences: readonly Continuation[], { alternatives = 0, valuesOnly }: Readout): void {
    requireContexts(sequences);
    if (valuesOnly && !this.heads.values) throw new Error('this model has no scalar head');
    if (alternatives > this.heads.vocabulary) throw new Error(`this model has fewer than ${alternatives} ids`);
    if (
      sequences.some(
        (one) => alternatives > 0 && one.alternatives && one.alternatives.length !== alternatives * one.tokens.length,
      )
    )
      throw new Error(`a continuation must give ${alternatives} alternatives for each token`);
  }

  /** Limits that shrank are kept only if they helped. */
  private async fitted<T>(work: (fitting: Fitting) => Promise<T>): Promise<T> {
    const fitting = new Fitting(this.device, this.limits);
    const result = await work(fitting);
    this.limits = fitting.limits;
    if (Object.keys(fitting.changes).length > 0) this.network.onShrink?.(fitting.changes);
    return result;
  }

  /** Runs each micro-batch. When memory runs out, it begins again with a finer split. */
  private eachMicroBatch(sequences: readonly Continuation[], readout: Readout, work: BatchWork): Promise<void> {
    const { device, network } = this;
    this.check(sequences, readout);
    const attempt = async (fitting: Fitting): Promise<void> => {
      const { limits } = fitting;
      const heads = { ...this.heads, chunkRows: headChunkRows(network.config.vocabulary, limits.headElements) };
      for (const members of splitBatch(sequences, limits)) {
        await breathe(work.signal);
        const batch = buildMicroBatch(sequences, members);
        makeRoom(device, work.backward ? Infinity : batch.ids.length * this.bytesPerToken.working, limits);
        let headRows = 0;
        const throughHeads: ThroughHeads = async (hidden, use) => {
          headRows = Math.min(heads.chunkRows, batch.rows.length);
          const result = await use(heads, { hidden, batch, sequences, readout });
          headRows = 0;
          return result;
        };
        try {
          await inPass(device, () => work.run(batch, throughHeads, limits));
        } catch (error) {
          if (error instanceof OutOfMemory) work.backward?.undo();
          const [tokens, rowElements] = [batch.ids.length, network.config.vocabulary];
          const canRecompute = Boolean(work.backward) && !network.frozenTrunk;
          const failed = { sequences: members.length, tokens, headRows, rowElements, canRecompute };
          const least = `${work.backward ? 'training on' : 'scoring'} one sequence of ${tokens} tokens at a time`;
          fitting.shrink(error, { smaller: finerSplit(limits, failed), least });
          return attempt(fitting);
        }
      }
    };
    return this.fitted(attempt);
  }

  async generate(requests: readonly Types.GenerationRequest[], options: Types.GenerateOptions) {
    requireContexts(requests);
    if (requests.some(({ maxTokens }) => !(maxTokens >= 1))) throw new Error('maxTokens must be at least 1');
    const model = { tokenizer: this.network.tokenizer, contextLength: this.network.config.contextLength };
    return this.fitted((fitting) => new Generator(model, this.cache, fitting, requests, options).run());
  }

  async score(sequences: readonly Continuation[], readout: Types.ScoreOptions): Promise<Types.TokenOutputs[]> {
    const results = sequences.map(() => ({ logProbs: new Float32Array(), entropies: new Float32Array() }));
    await this.eachMicroBatch(sequences, readout, {
      signal: readout.signal,
      run: async (batch, throughHeads) => {
        const hidden = await this.transformer.infer(batch);
        await throughHeads(hidden, (...asked) =>
          scoreHeads(...asked, (slice, outputs) => scatterOutputs(slice, outputs, results, sequences)),
        );
        this.device.release(hidden);
      },
    });
    return results;
  }

  async layerLogits(sequences: readonly Continuation[], signal?: AbortSignal): Promise<Float32Array[]> {
    const results = sequences.map(({ tokens }) => new Float32Array(tokens.length * this.network.config.layers));
    const run = (batch: MicroBatch): Promise<void> => readLayerLogits(this.transformer, batch, results);
    await this.eachMicroBatch(sequences, { temperature: 1 }, { signal, run });
    return results;
  }

  async accumulate(
    sequences: readonly Continuation[],
    objective: AwaitedObjective,
    readout: Readout,
  ): Promise<Accumulated> {
    const { device } = this;
    const seen = new SeenTokens(sequences, objective, device.pass !== undefined);
    let tokens = 0;
    // A pass that fails has added some of its gradient, and that cannot be taken out again.
    const undo = (): void => {
      (isShared(device) ? device.own : device).zeroGradients(this.parameters);
      seen.rewind();
      tokens = 0;
    };
    await this.eachMicroBatch(sequences, readout, {
      backward: { undo },
      run: async (batch, throughHeads, { recompute }) => {
        const pass = await (this.network.frozenTrunk
          ? this.headOnlyPass(batch)
          : this.transformer.forward(batch, recompute));
        await pass.backward(
          await throughHeads(pass.hidden, (...asked) =>
            differentiateHeads(...asked, (...slice) => seen.differentiate(...slice)),
          ),
        );
        tokens += batch.ids.length;
      },
    });
    return { loss: seen.loss, tokens };
  }

  dispose(): void {
    this.cache.clear();
  }

  private async headOnlyPass(batch: ForestBatch): Promise<TrainingPass> {
    const hidden = await this.transformer.infer(batch);
    return { hidden, backward: (dHidden) => Promise.resolve(this.device.release(hidden, dHidden)) };
  }
}

function requireContexts(sequences: readonly { context: readonly number[] }[]): void {
  if (sequences.some(({ context }) => context.length === 0)) throw new Error('a context must hold at least one token');
}
