import type { ForestBatch, Tensor } from '../device/types.js';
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
}

/** From ids to the residual stream, with learned positions where a model has them. */
export class Embedding {
  readonly parameters: ParameterSpec[];
  readonly table: ParameterSpec;
  readonly positions?: ParameterSpec;
  private readonly padId?: number;

  constructor(
    module: string,
    { vocabulary, width, tiedHead, padId }: EmbeddingSpec,
    positions?: { module: string; count: number },
  ) {
    this.table = matrixSpec(`${module}.weight`, vocabulary, width, tiedHead ? 'table and projection' : 'table');
    this.positions = positions && matrixSpec(`${positions.module}.weight`, positions.count, width, 'table');
    this.parameters = [this.table, this.positions].filter((spec) => !!spec);
    this.padId = padId;
  }

  /** Refuses a sequence that has more tokens than there are learned positions. */
  requireRoom(tokens: number): void {
    if (this.positions && tokens > this.positions.rows)
      throw new UserError(`a sequence of ${tokens} tokens does not fit this model's ${this.positions.rows} positions.`);
  }

  forward(runtime: Runtime, { ids, layout }: ForestBatch): Tensor {
    const { device, weights } = runtime;
    const x = device.embed(weights.of(this.table), ids);
    if (!this.positions) return x;
    const places = device.embed(weights.of(this.positions), layout.positions);
    return consume(runtime, places, () => device.addColumns(x, 0, places, 1));
  }

  backward({ device, weights }: Runtime, { ids, layout }: ForestBatch, dy: Tensor): void {
    if (this.positions) device.embedBackward(weights.of(this.positions), layout.positions, dy);
    const rows = ids.map((_, row) => row).filter((row) => ids[row] !== this.padId);
    if (rows.length === 0) return;
    const [kept, keptIds] = [device.gatherRows(dy, rows), rows.map((row) => ids[row]!)];
    device.embedBackward(weights.of(this.table), keptIds, kept);
    device.release(kept);
  }
}
