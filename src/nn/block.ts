// A block reads the residual stream and adds to it. A layer is a list of blocks.
import type { Memory } from '../device/memory.js';
import type { ForestLayout, Need, Tensor } from '../device/types.js';
import type { AttentionSpec } from './attention-shapes.js';
import type { Linear } from './linear.js';
import type { ParameterSpec } from './parameters.js';
import type { Runtime } from './runtime.js';

/** What a block has computed on its input, which must be held for as long as this is. */
export interface Activations {
  /** A new tensor: the input plus the block's result. It is a step of its own, since recomputing can leave it out. */
  output(): Tensor;
  /** The gradient of the input, along the residual path too. Adds to those of the weights. Only without a cache. */
  backward(dy: Tensor): Tensor;
  release(): void;
}

/** What a block remembers of earlier tokens. Only that block knows whether it holds them by page or by branch. */
export interface BlockCache {
  /** Makes room for a forest of this many pages and states. It keeps what it holds, even if it throws. */
  reserve(pageCount: number, stateCount: number): void;
  /** Of a block with `choices`: [slot][choice]. */
  readChoices?(slots: Int32Array): Promise<Int32Array>;
  release(): void;
}

/** Of one token. */
export interface TokenCost {
  /** The bytes of its input and its `Activations`. */
  kept: number;
  /** The bytes that it holds besides as it runs, where those can be several times what it keeps. */
  scratch?: number;
  /** The bytes in its cache. */
  cached: number;
  /** The elements in its widest activation, and in the widest tensor of its cache. */
  widest: { activation: number; cache: number };
}

export interface Block<Cache extends BlockCache = BlockCache> {
  /** In the order in which they are saved, hashed and summed. */
  readonly parameters: readonly ParameterSpec[];
  /** The projections that LoRA may adapt. */
  readonly linears: readonly Linear[];
  /** Where it uses the device's attention. */
  readonly attention?: AttentionSpec;
  /** The optional operations that it uses, each with the words for it in a refusal, such as `a mixture of experts`. */
  readonly needs?: Partial<Record<Need, string>>;
  /** Of a recurrent block: the floats of each tensor that it carries along a branch. Its cache is a `States` of these. */
  readonly stateSizes?: readonly number[];
  /** How many numbers below 256 it chooses for each token. A trace holds them, and `layout.choices` gives them back. */
  readonly choices?: number;
  /** Refuses an adapter on these modules of the model, if it cannot run it. */
  checkAdapted?(modules: ReadonlySet<string>): void;
  cost(memory: Memory): TokenCost;
  /** It begins with no room. A block that sees each token alone has none. */
  createCache?(runtime: Runtime): Cache;
  /** Without a cache, every token of the forest must be new. */
  forward(runtime: Runtime, x: Tensor, layout: ForestLayout, cache?: Cache): Activations;
}
