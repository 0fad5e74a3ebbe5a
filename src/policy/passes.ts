// What a model computes on a batch. None of it changes the weights, so a batch can be divided among copies of them.
import type { Device, ForestBatch, Parameter } from '../device/types.js';
import { breathe } from '../util/breathe.js';
import type { Blueprint } from '../nn/blueprint.js';
import type { TransformerConfig } from '../families/config.js';
import { Generator } from '../inference/generate.js';
import { differentiateHeads, scatterOutputs, scoreHeads } from './head.js';
import type { AwaitedObjective, Heads } from './head.js';
import type { Adapter } from '../nn/adapter.js';
import { readLayerLogits } from './lens.js';
import { headChunkRows } from '../inference/limits.js';
import type { Limits } from '../inference/limits.js';
import { buildMicroBatch, splitBatch } from '../inference/micro-batches.js';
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
}

export type Accumulated = Omit<Types.GradientResult, 'gradNorm'>;

export interface Passes extends Required<Pick<Types.ModelHandle, 'generate' | 'score' | 'layerLogits'>> {
  /** Adds the objective's gradient to that of the weights, which must be trainable. */
  accumulate(sequences: readonly Continuation[], objective: Types.Objective, readout: Readout): Promise<Accumulated>;
  dispose?(): void;
}

/** A device whose parameters other processes hold too. */
export interface SharedDevice extends Device {
  readonly ranks: number;
  share(local: LocalPasses): Passes;
}

export const isShared = (device: Device): device is SharedDevice => (device as SharedDevice).ranks > 1;

export class LocalPasses implements Passes {
  readonly transformer: Transformer;
  readonly heads: Heads;
  /** What an optimizer changes. */
  readonly optimised: Weights[];
  readonly parameters: Parameter[];

  constructor(
    private readonly device: Device,
    readonly network: Network,
  ) {
    const { config, tokenizer, base, adapter, valueHead, frozenTrunk } = network;
    this.transformer = new Transformer(device, base.blueprint, base.weights, adapter);
    // A frozen model's new adapter would change nothing, so it has none.
    const trunk = adapter?.weights ?? (base.weights.role === 'under-adapter' ? undefined : base.weights);
    this.optimised = [frozenTrunk && valueHead ? undefined : trunk, valueHead].filter((weights) => !!weights);
    this.parameters = this.optimised.flatMap((weights) => weights.all());
    const [weight, bias] = valueHead?.all() ?? [];
    this.heads = {
      device,
      chunkRows: headChunkRows(config.vocabulary, network.limits.headElements),
      language: this.transformer.head,
      vocabulary: tokenizer.size,
      values: weight && { weight, bias },
    };
  }

  private *microBatches(sequences: readonly Continuation[], { alternatives = 0, valuesOnly }: Readout) {
    requireContexts(sequences);
    if (valuesOnly && !this.heads.values) throw new Error('this model has no scalar head');
    if (alternatives > this.heads.vocabulary) throw new Error(`this model has fewer than ${alternatives} ids`);
    if (
      sequences.some(
        (one) => alternatives > 0 && one.alternatives && one.alternatives.length !== alternatives * one.tokens.length,
      )
    )
      throw new Error(`a continuation must give ${alternatives} alternatives for each token`);
    for (const members of splitBatch(sequences, this.network.limits)) yield buildMicroBatch(sequences, members);
  }

  async generate(requests: readonly Types.GenerationRequest[], options: Types.GenerateOptions) {
    requireContexts(requests);
    if (requests.some(({ maxTokens }) => !(maxTokens >= 1))) throw new Error('maxTokens must be at least 1');
    return new Generator(this.transformer, this.network.tokenizer, requests, this.network.limits).run(options);
  }

  async score(sequences: readonly Continuation[], readout: Types.ScoreOptions): Promise<Types.TokenOutputs[]> {
    const results = sequences.map(() => ({ logProbs: new Float32Array(), entropies: new Float32Array() }));
    for (const batch of this.microBatches(sequences, readout)) {
      await breathe(readout.signal);
      const hidden = await this.transformer.infer(batch);
      await scoreHeads(this.heads, { hidden, batch, sequences, readout }, (slice, outputs) =>
        scatterOutputs(slice, outputs, results, sequences),
      );
      this.device.release(hidden);
    }
    return results;
  }

  async layerLogits(sequences: readonly Continuation[], signal?: AbortSignal): Promise<Float32Array[]> {
    const results = sequences.map(({ tokens }) => new Float32Array(tokens.length * this.network.config.layers));
    for (const batch of this.microBatches(sequences, { temperature: 1 })) {
      await breathe(signal);
      await readLayerLogits(this.transformer, batch, results);
    }
    return results;
  }

  async accumulate(
    sequences: readonly Continuation[],
    objective: AwaitedObjective,
    readout: Readout,
  ): Promise<Accumulated> {
    let [loss, tokens] = [0, 0];
    const summed: AwaitedObjective = async (...slice) => {
      const share = await objective(...slice);
      loss += share;
      return share;
    };
    for (const batch of this.microBatches(sequences, readout)) {
      const pass = this.network.frozenTrunk
        ? await this.headOnlyPass(batch)
        : await this.transformer.forward(batch, this.network.limits.recompute);
      await pass.backward(
        await differentiateHeads(this.heads, { hidden: pass.hidden, batch, sequences, readout }, summed),
      );
      tokens += batch.ids.length;
    }
    return { loss, tokens };
  }

  private async headOnlyPass(batch: ForestBatch): Promise<TrainingPass> {
    const hidden = await this.transformer.infer(batch);
    return { hidden, backward: (dHidden) => Promise.resolve(this.device.release(hidden, dHidden)) };
  }
}

function requireContexts(sequences: readonly { context: readonly number[] }[]): void {
  if (sequences.some(({ context }) => context.length === 0)) throw new Error('a context must hold at least one token');
}
