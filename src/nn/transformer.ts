// The transformer and its backward pass, written once for every family and every device.
import type { Attended, AttentionShape, Device, ForestBatch, ForestLayout } from '../device/types.js';
import type { KvCache, Parameter, Tensor } from '../device/types.js';
import { breathe } from '../util/breathe.js';
import { UserError } from '../util/errors.js';
import type { Blueprint, LayerBlocks } from './blueprint.js';
import type { TransformerConfig } from '../families/config.js';
import { Layers } from './layers.js';
import type { Adapter } from './layers.js';
import { rotaryTable } from './rotary.js';
import type { Weights } from './weights.js';

/** What a layer's backward pass needs besides its input. Norms and activations are cheap, so they are run again. */
interface Activations {
  /** Before its heads were normalised, where they are. */
  qkv?: Tensor;
  attended: Attended;
  middle: Tensor;
  mlpIn: Tensor;
}

export interface TrainingPass {
  /** [tokens][width], after the final norm. */
  hidden: Tensor;
  /** Consumes `dHidden` and everything that the pass holds, and adds to the weights' gradients. */
  backward(dHidden: Tensor): Promise<void>;
}

/** What all the blocks of a model remember of earlier tokens. */
export interface Caches {
  readonly pageCount: number;
  /** For the model alone to read and replace. */
  readonly byBlock: (KvCache | undefined)[];
  release(): void;
}

/** For `Device.prepare`. Their rotary tables are still empty. */
export const attentionShapesOf = ({ heads, kvHeads, headSize }: TransformerConfig): AttentionShape[] => [
  { heads, kvHeads, headSize, rotarySize: headSize, rotary: new Float32Array() },
];

export class Transformer {
  private readonly attentionShape: AttentionShape;
  readonly head: Parameter;
  private readonly layers: Layers;
  private readonly gated: boolean;

  constructor(
    readonly device: Device,
    readonly config: TransformerConfig,
    private readonly blueprint: Blueprint,
    private readonly weights: Weights,
    adapter?: Adapter,
  ) {
    const { family, normEpsilon } = config;
    this.attentionShape = attentionShapesOf(config)[0]!;
    this.head = weights.of(blueprint.head);
    this.layers = new Layers(device, { epsilon: normEpsilon, centred: family === 'gpt2' }, weights, adapter);
    this.gated = family !== 'gpt2';
  }

  /** With `from`, which it consumes, they begin with its pages. If it throws, `from` is still whole and held. */
  createCaches(pageCount: number, from?: Caches): Caches {
    const { device } = this;
    const byBlock = from?.byBlock ?? [];
    const release = (): void => device.release(...byBlock.filter((cache) => !!cache));
    try {
      for (const at of this.blueprint.layers.keys()) {
        if ((byBlock[at]?.pageCount ?? -1) < pageCount)
          byBlock[at] = device.createCache(this.attentionShape, pageCount, byBlock[at]);
      }
    } catch (error) {
      if (!from) release();
      throw error;
    }
    return { pageCount, byBlock, release };
  }

  /** Yields each layer's output, and returns the final hidden states. */
  private *inferLayers(batch: ForestBatch, caches?: Caches): Generator<Tensor, Tensor> {
    let x = this.embed(batch);
    for (const [index, layer] of this.blueprint.layers.entries()) {
      const activations = this.activate(layer, x, batch.layout, caches?.byBlock[index]);
      this.device.release(x);
      x = this.layerOutput(layer, activations);
      this.release(activations);
      yield x;
    }
    return this.consume(x, (input) => this.layers.norm(this.blueprint.finalNorm, input));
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
    const { device, layers, blueprint } = this;
    const tape: { layer: LayerBlocks; input: Tensor; kept?: Activations }[] = [];
    let x = this.embed(batch);
    for (const layer of blueprint.layers) {
      const activations = this.activate(layer, x, batch.layout);
      tape.push({ layer, input: x, kept: recompute ? undefined : activations });
      x = this.layerOutput(layer, activations);
      if (recompute) this.release(activations);
      await breathe();
    }
    const hidden = layers.norm(blueprint.finalNorm, x);

    const backward = async (dHidden: Tensor): Promise<void> => {
      let gradient = layers.normBackward(blueprint.finalNorm, x, dHidden);
      device.release(x, hidden, dHidden);
      for (const { layer, input, kept } of tape.reverse()) {
        const activations = kept ?? this.activate(layer, input, batch.layout);
        gradient = this.consume(gradient, (dy) => this.mlpBackward(layer, activations, dy));
        gradient = this.consume(gradient, (dy) => this.attentionBackward(layer, input, activations, dy));
        this.release(activations);
        device.release(input);
        await breathe();
      }
      this.embedBackward(batch, gradient);
      device.release(gradient);
    };
    return { hidden, backward };
  }

  private embed({ ids, layout }: ForestBatch): Tensor {
    const { device, weights, blueprint, config } = this;
    const longest = layout.positions.reduce((a, b) => Math.max(a, b)) + 1;
    if (blueprint.positions && longest > config.contextLength)
      throw new UserError(
        `a sequence of ${longest} tokens does not fit this model's ${config.contextLength} positions.`,
      );
    if (longest * config.headSize > this.attentionShape.rotary.length)
      this.attentionShape.rotary = rotaryTable(config, 2 * longest);
    const x = device.embed(weights.of(blueprint.embedding), ids);
    if (!blueprint.positions) return x;
    const places = device.embed(weights.of(blueprint.positions), layout.positions);
    return this.consume(places, () => device.addColumns(x, 0, places, 1));
  }

  private embedBackward({ ids, layout }: ForestBatch, dy: Tensor): void {
    const { device, weights, blueprint } = this;
    if (blueprint.positions) device.embedBackward(weights.of(blueprint.positions), layout.positions, dy);
    const rows = ids.map((_, row) => row).filter((row) => ids[row] !== this.config.padId);
    if (rows.length === 0) return;
    const [kept, keptIds] = [device.gatherRows(dy, rows), rows.map((row) => ids[row]!)];
    device.embedBackward(weights.of(blueprint.embedding), keptIds, kept);
    device.release(kept);
  }

  private activate(layer: LayerBlocks, x: Tensor, layout: ForestLayout, cache?: KvCache): Activations {
    const { device, layers, weights, config, attentionShape: shape } = this;
    const qkv = this.consume(layers.norm(layer.attentionNorm, x), (normed) => layers.linear(layer.qkv, normed));
    const heads = layer.headNorm ? device.normHeads(qkv, shape, weights.of(layer.headNorm), config.normEpsilon) : qkv;
    const attended = device.attention(heads, shape, layout, cache);
    const middle = layers.linear(layer.attentionOut, attended.output, x);
    const mlpIn = this.consume(layers.norm(layer.mlpNorm, middle), (normed) => layers.linear(layer.mlpIn, normed));
    return { qkv: layer.headNorm && qkv, attended, middle, mlpIn };
  }

  private activation(mlpIn: Tensor): Tensor {
    return this.gated ? this.device.gate(mlpIn) : this.device.gelu(mlpIn);
  }

  private layerOutput(layer: LayerBlocks, { middle, mlpIn }: Activations): Tensor {
    return this.consume(this.activation(mlpIn), (active) => this.layers.linear(layer.mlpOut, active, middle));
  }

  private mlpBackward(layer: LayerBlocks, { middle, mlpIn }: Activations, dy: Tensor): Tensor {
    const { device, layers } = this;
    const dActive = this.consume(this.activation(mlpIn), (active) => layers.linearBackward(layer.mlpOut, active, dy));
    const dMlpIn = this.gated ? device.gateBackward(mlpIn, dActive) : device.geluBackward(mlpIn, dActive);
    const normed = layers.norm(layer.mlpNorm, middle);
    const dNormed = layers.linearBackward(layer.mlpIn, normed, dMlpIn);
    device.release(dActive, dMlpIn, normed);
    return this.consume(dNormed, () => layers.normBackward(layer.mlpNorm, middle, dNormed, dy));
  }

  private attentionBackward(layer: LayerBlocks, x: Tensor, kept: Activations, dy: Tensor): Tensor {
    const { device, layers, weights, config, attentionShape: shape } = this;
    const dAttended = layers.linearBackward(layer.attentionOut, kept.attended.output, dy);
    let dQkv = device.attentionBackward(kept.attended, dAttended);
    if (layer.headNorm) {
      const gain = weights.of(layer.headNorm);
      dQkv = this.consume(dQkv, (dHeads) =>
        device.normHeadsBackward(kept.qkv!, shape, gain, config.normEpsilon, dHeads),
      );
    }
    const normed = layers.norm(layer.attentionNorm, x);
    const dNormed = layers.linearBackward(layer.qkv, normed, dQkv);
    device.release(dAttended, dQkv, normed);
    return this.consume(dNormed, () => layers.normBackward(layer.attentionNorm, x, dNormed, dy));
  }

  private consume(input: Tensor, operation: (input: Tensor) => Tensor): Tensor {
    const output = operation(input);
    this.device.release(input);
    return output;
  }

  private release({ qkv, attended, middle, mlpIn }: Activations): void {
    this.device.release(attended, middle, mlpIn, ...(qkv ? [qkv] : []));
  }
}
