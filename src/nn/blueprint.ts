import { AttentionShapes } from './attention-shapes.js';
import type { AttentionSpec } from './attention-shapes.js';
import type { AttentionShape } from '../device/types.js';
import type { Block } from './block.js';
import type { Embedding } from './embedding.js';
import type { Layer } from './layer.js';
import type { Linear } from './linear.js';
import type { Norm } from './norm.js';
import { matrixSpec } from './parameters.js';
import type { ParameterSpec } from './parameters.js';

/** A model as a list of blocks, with no weights yet. Needs no device. */
export class Blueprint {
  readonly blocks: Block[];
  readonly head: ParameterSpec;
  /** Each once, in the order in which they are saved, hashed and summed. */
  readonly parameters: ParameterSpec[];
  readonly linears: Linear[];
  readonly attentions: AttentionSpec[];

  /** `headModule` names the language head, unless the embedding's table serves as that. */
  constructor(
    readonly embedding: Embedding,
    readonly layers: readonly Layer[],
    readonly finalNorm: Norm,
    readonly headModule: string,
  ) {
    const { table } = embedding;
    const tied = table.use === 'table and projection';
    this.blocks = layers.flat();
    this.head = tied ? table : matrixSpec(`${headModule}.weight`, table.rows, table.columns, 'projection');
    const trunk = [embedding, ...this.blocks, finalNorm].flatMap(({ parameters }) => parameters);
    this.parameters = tied ? trunk : [...trunk, this.head];
    this.linears = this.blocks.flatMap(({ linears }) => linears);
    this.attentions = this.blocks.flatMap(({ attention }) => attention ?? []);
  }

  /** For `Device.prepare`. Their rotary tables are empty. */
  attentionShapes(): AttentionShape[] {
    return new AttentionShapes(this.attentions).distinct();
  }
}
