import { qkvWidth } from '../device/memory.js';
import type { Memory } from '../device/memory.js';
import type { AttentionShape, Device, ForestLayout, HeadNorm, KvCache, Tensor } from '../device/types.js';
import { GATE_NEEDS, openGates } from './attention-gates.js';
import type { AttentionSpec } from './attention-shapes.js';
import type { Activations, Block, BlockCache, TokenCost } from './block.js';
import type { Linear, NormedLinear } from './linear.js';
import type { Outlet } from './outlet.js';
import { vectorSpec } from './parameters.js';
import type { ParameterSpec } from './parameters.js';
import { consume } from './runtime.js';
import type { Runtime } from './runtime.js';

/** An RMS norm of each query head and each key head, by their Hugging Face modules. */
export interface HeadNormSpec {
  queries: string;
  keys: string;
  epsilon: number;
  /** Added to the gains. */
  offset?: number;
  /** All the queries are normalised as one, and so are all the keys. */
  whole?: boolean;
}

function planHeadNorm({ heads, kvHeads, headSize }: AttentionSpec, { queries, keys, whole, ...norm }: HeadNormSpec) {
  const runs = whole
    ? { heads: 1, kvHeads: 1, querySize: heads * headSize, keySize: kvHeads * headSize }
    : { heads, kvHeads, querySize: headSize, keySize: headSize };
  const gain = vectorSpec([
    [`${queries}.weight`, runs.querySize],
    [`${keys}.weight`, runs.keySize],
  ]);
  return { gain, kind: { ...runs, ...norm } };
}

class KeysAndValues implements BlockCache {
  pages?: KvCache;

  constructor(
    private readonly device: Device,
    private readonly shape: AttentionShape,
  ) {}

  reserve(pageCount: number): void {
    if (!this.pages || this.pages.pageCount < pageCount)
      this.pages = this.device.createCache(this.shape, pageCount, this.pages);
  }

  release(): void {
    if (this.pages) this.device.release(this.pages);
  }
}

/** Causal self-attention over a forest. */
export class Attention implements Block<KeysAndValues> {
  readonly parameters: ParameterSpec[];
  readonly linears: Linear[];
  readonly needs?: Block['needs'];
  private readonly gated: boolean;
  private readonly headNorm?: { gain: ParameterSpec; kind: HeadNorm };

  /** `input` gives the query, key and value heads, in that order. If it is wider, gates follow each query head. */
  constructor(
    readonly attention: AttentionSpec,
    private readonly input: NormedLinear,
    private readonly out: Outlet,
    headNorm?: HeadNormSpec,
  ) {
    this.gated = input.linear.weight.rows > qkvWidth(attention);
    if (this.gated) this.needs = GATE_NEEDS;
    this.headNorm = headNorm && planHeadNorm(attention, headNorm);
    this.parameters = [...input.parameters, ...(this.headNorm ? [this.headNorm.gain] : []), ...out.parameters];
    this.linears = [input.linear, out.linear];
  }

  cost(memory: Memory): TokenCost {
    const { attention } = this;
    const { heads, kvHeads, headSize } = attention;
    const results = (this.gated ? 3 : 1) * heads * headSize;
    const elements = this.input.linear.weight.columns + (this.headNorm ? qkvWidth(attention) : 0) + results;
    return {
      kept: memory.bytesPerActivation * elements + memory.savedAttentionBytes(attention) + this.out.keptBytes(memory),
      cached: memory.cacheBytes(attention),
      widest: { activation: this.input.linear.weight.rows, cache: 2 * kvHeads * headSize },
    };
  }

  createCache({ device, shapes }: Runtime): KeysAndValues {
    return new KeysAndValues(device, shapes.of(this.attention));
  }

  forward(runtime: Runtime, x: Tensor, layout: ForestLayout, cache?: KeysAndValues): Activations {
    const { device, weights } = runtime;
    const { input, headNorm } = this;
    const shape = runtime.shapes.of(this.attention);
    const plain = { qkv: input.forward(runtime, x), out: this.out.open(runtime), join: (dQkv: Tensor) => dQkv };
    const { qkv, out, join } = this.gated ? openGates(device, shape, plain.qkv, plain.out) : plain;
    const norm = headNorm && ([qkv, weights.of(headNorm.gain), headNorm.kind] as const);
    const attended = device.attention(norm ? device.normHeads(...norm) : qkv, shape, layout, cache?.pages);
    return {
      output: () => out.output(attended.output, x),
      backward(dy) {
        const dAttended = out.backward(attended.output, dy);
        let dQkv = consume(runtime, dAttended, () => device.attentionBackward(attended, dAttended));
        if (norm) dQkv = consume(runtime, dQkv, (dHeads) => device.normHeadsBackward(...norm, dHeads));
        return input.backward(runtime, x, join(dQkv), dy);
      },
      release() {
        // Attention consumed what it was given.
        device.release(attended, ...(norm ? [qkv] : []));
        out.release();
      },
    };
  }
}
