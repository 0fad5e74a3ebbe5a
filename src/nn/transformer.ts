// Runs a blueprint's layers forward and backward, for every family and every device.
import type { Device, ForestBatch, HeadAdapter, Parameter, Tensor } from '../device/types.js';
import { breathe } from '../util/breathe.js';
import { headAdapterIn } from './adapter.js';
import type { Adapter } from './adapter.js';
import { AttentionShapes } from './attention-shapes.js';
import type { Activations, Block, BlockCache } from './block.js';
import type { Blueprint } from './blueprint.js';
import { forwardLayer } from './layer.js';
import type { Layer } from './layer.js';
import { consume } from './runtime.js';
import type { Runtime } from './runtime.js';
import type { Weights } from './weights.js';

export interface TrainingPass {
  /** [tokens][width], after the final norm. */
  hidden: Tensor;
  /** Consumes `dHidden` and everything that the pass holds, and adds to the weights' gradients. */
  backward(dHidden: Tensor): Promise<void>;
}

/** What all the blocks of a model remember of earlier tokens. */
export interface Caches {
  readonly pageCount: number;
  readonly stateCount: number;
  /** For the model alone to read. */
  readonly byBlock: ReadonlyMap<Block, BlockCache>;
  release(): void;
}

export class Transformer {
  readonly head: Parameter;
  readonly headAdapter?: HeadAdapter;
  private readonly runtime: Runtime;

  constructor(
    readonly device: Device,
    readonly blueprint: Blueprint,
    weights: Weights,
    adapter?: Adapter,
  ) {
    this.head = weights.of(blueprint.head);
    this.headAdapter = adapter && headAdapterIn(device, adapter);
    this.runtime = { device, weights, adapter, shapes: new AttentionShapes(blueprint.attentions) };
  }

  /** With `from`, which it consumes, they begin with its pages and states. If it throws, `from` is still whole and held. */
  createCaches(pageCount: number, stateCount: number, from?: Caches): Caches {
    const cacheOf = (block: Block): [Block, BlockCache][] =>
      block.createCache ? [[block, block.createCache(this.runtime)]] : [];
    const byBlock = from?.byBlock ?? new Map(this.blueprint.blocks.flatMap(cacheOf));
    const release = (): void => byBlock.forEach((cache) => cache.release());
    try {
      for (const cache of byBlock.values()) cache.reserve(pageCount, stateCount);
    } catch (error) {
      if (!from) release();
      throw error;
    }
    return { pageCount, stateCount, byBlock, release };
  }

  /** Yields each layer's output, and returns the final hidden states. */
  private *inferLayers(batch: ForestBatch, caches?: Caches): Generator<Tensor, Tensor> {
    const { runtime, blueprint } = this;
    let x = this.embed(batch);
    for (const layer of blueprint.layers) {
      const activations = forwardLayer(runtime, layer, x, batch.layout, caches?.byBlock);
      x = consume(runtime, x, () => activations.output());
      activations.release();
      yield x;
    }
    return consume(runtime, x, (input) => blueprint.finalNorm.forward(runtime, input));
  }

  /** Final hidden states, [tokens][width], keeping nothing for a backward pass. `read` sees each layer's output. */
  async infer(
    batch: ForestBatch,
    caches?: Caches,
    read?: (output: Tensor, layer: number) => Promise<void>,
  ): Promise<Tensor> {
    const outputs = this.inferLayers(batch, caches);
    for (let layer = 0; ; layer++) {
      const { done, value } = outputs.next();
      if (done) return value;
      await read?.(value, layer);
      await breathe();
    }
  }

  /** The same as `infer` with no pause, so that a decoder can record it. */
  inferNow(batch: ForestBatch, caches?: Caches): Tensor {
    const outputs = this.inferLayers(batch, caches);
    for (;;) {
      const { done, value } = outputs.next();
      if (done) return value;
    }
  }

  /** With `recompute`, only each layer's input is kept, and the backward pass runs the layer again. */
  async forward(batch: ForestBatch, recompute: boolean): Promise<TrainingPass> {
    const { device, runtime, blueprint } = this;
    const tape: { layer: Layer; input: Tensor; kept?: Activations }[] = [];
    let x = this.embed(batch);
    for (const layer of blueprint.layers) {
      const activations = forwardLayer(runtime, layer, x, batch.layout);
      tape.push({ layer, input: x, kept: recompute ? undefined : activations });
      x = activations.output();
      if (recompute) activations.release();
      await breathe();
    }
    const hidden = blueprint.finalNorm.forward(runtime, x);

    const backward = async (dHidden: Tensor): Promise<void> => {
      let gradient = blueprint.finalNorm.backward(runtime, x, dHidden);
      device.release(x, hidden, dHidden);
      for (const { layer, input, kept } of tape.reverse()) {
        const activations = kept ?? forwardLayer(runtime, layer, input, batch.layout);
        gradient = consume(runtime, gradient, (dy) => activations.backward(dy));
        activations.release();
        device.release(input);
        await breathe();
      }
      blueprint.embedding.backward(runtime, batch, gradient);
      device.release(gradient);
    };
    return { hidden, backward };
  }

  private embed(batch: ForestBatch): Tensor {
    const { runtime, blueprint } = this;
    const longest = batch.layout.positions.reduce((a, b) => Math.max(a, b)) + 1;
    blueprint.embedding.requireRoom(longest);
    runtime.shapes.reach(longest);
    return blueprint.embedding.forward(runtime, batch);
  }
}
