import type { Device, ForestBatch, Parameter, Tensor } from '../device/types.js';
import { UserError } from '../util/errors.js';
import { matrixSpec } from './parameters.js';
import type { ParameterSpec } from './parameters.js';
import { consume } from './runtime.js';
import type { Runtime } from './runtime.js';

export interface EmbeddingSpec {
  vocabulary: number;
  width: number;
  /** The table also serves as the language head. */
  tiedHead: boolean;
  /** As in transformers, looking this id up gives the table no gradient. */
  padId?: number;
  /** Multiplies what is looked up, but not a tied head's logits. */
  embeddingScale?: number;
}

/** From ids to the residual stream, with learned positions where a model has them. */
export class Embedding {
  readonly parameters: ParameterSpec[];
  readonly table: ParameterSpec;
  readonly positions?: ParameterSpec;
  private readonly padId?: number;
  private readonly scale: number;

  constructor(
    readonly module: string,
    { vocabulary, width, tiedHead, padId, embeddingScale = 1 }: EmbeddingSpec,
    positions?: { module: string; count: number },
  ) {
    this.table = matrixSpec(`${module}.weight`, vocabulary, width, tiedHead ? 'table and projection' : 'table');
    this.positions = positions && matrixSpec(`${positions.module}.weight`, positions.count, width, 'table');
    this.parameters = [this.table, this.positions].filter((spec) => !!spec);
    this.padId = padId;
    this.scale = embeddingScale;
  }

  /** Refuses a sequence that has more tokens than there are learned positions. */
  requireRoom(tokens: number): void {
    if (this.positions && tokens > this.positions.rows)
      throw new UserError(`a sequence of ${tokens} tokens does not fit this model's ${this.positions.rows} positions.`);
  }

  forward(runtime: Runtime, { ids, layout }: ForestBatch): Tensor {
    const { device, weights, adapter } = runtime;
    let x = device.embed(weights.of(this.table), ids);
    const pair = adapter?.blueprint.embedding;
    if (pair) {
      const narrow = device.embed(adapter.weights.of(pair.a), ids);
      const change = device.linear(narrow, adapter.weights.of(pair.b));
      x = device.addColumns(x, 0, change, adapter.blueprint.scale);
      device.release(narrow, change);
    }
    if (this.scale !== 1) x = consume(runtime, x, (plain) => device.sliceColumns(plain, 0, plain.columns, this.scale));
    if (!this.positions) return x;
    const places = device.embed(weights.of(this.positions), layout.positions);
    return consume(runtime, places, () => device.addColumns(x, 0, places, 1));
  }

  backward({ device, weights, adapter }: Runtime, { ids, layout }: ForestBatch, dy: Tensor): void {
    if (this.positions) device.embedBackward(weights.of(this.positions), layout.positions, dy);
    const pair = adapter?.blueprint.embedding;
    const scale = this.scale * (pair ? adapter.blueprint.scale : 1);
    const scaled = scale === 1 ? dy : device.sliceColumns(dy, 0, dy.columns, scale);
    if (pair) {
      const narrow = device.embed(adapter.weights.of(pair.a), ids);
      const dNarrow = device.linearBackward(narrow, adapter.weights.of(pair.b), scaled);
      this.lookUpBackward(device, adapter.weights.of(pair.a), ids, dNarrow);
      device.release(narrow, dNarrow);
    } else {
      this.lookUpBackward(device, weights.of(this.table), ids, scaled);
    }
    if (scaled !== dy) device.release(scaled);
  }

  private lookUpBackward(device: Device, table: Parameter, ids: Int32Array, dy: Tensor): void {
    const rows = ids.map((_, row) => row).filter((row) => ids[row] !== this.padId);
    if (rows.length === 0) return;
    const [kept, keptIds] = [device.gatherRows(dy, rows), rows.map((row) => ids[row]!)];
    device.embedBackward(table, keptIds, kept);
    device.release(kept);
  }
}
