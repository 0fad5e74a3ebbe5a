// Attention over a forest, forward and backward, and its cache.
import { UserError } from '../../util/errors.js';
import { PAGE_TOKENS } from '../types.js';
import type * as Types from '../types.js';
import type { AttentionShape, ForestLayout } from '../types.js';
import { chainsOf, KEY_TOKENS, keyRuns, queryRuns } from './attention-plan.js';
import type { Allocation, Gpu, Pointer } from './gpu.js';
import { packGrid } from './kernels.js';
import type { Kernels } from './kernels.js';
import { BYTES, uploadIntegers } from './tensors.js';
import type { Context, Held, Tensor } from './tensors.js';

const LARGEST_HEAD = 256;
const NO_WINDOW = 2 ** 30;
const FACT_BYTES = 16;

/** HEAD in native/cuda/attention.h. */
export function paddedHead(headSize: number): number {
  if (headSize > LARGEST_HEAD)
    throw new UserError(
      `this model's attention heads have ${headSize} elements, and cuda takes up to ${LARGEST_HEAD}. Use --device cpu or tfjs.`,
    );
  const step = headSize > 128 ? 32 : 16;
  return step * Math.ceil(headSize / step);
}

export class Cache implements Types.KvCache, Held {
  constructor(
    readonly pageCount: number,
    readonly data: Allocation,
  ) {}

  allocations(): Allocation[] {
    return [this.data];
  }
}

export class Attended implements Types.Attended, Held {
  constructor(
    readonly output: Tensor,
    readonly shape: AttentionShape,
    readonly layout: ForestLayout,
    /** Rotated queries, rotated keys with their values, and each head's log-sum. Only without a cache. */
    readonly saved: Allocation[],
  ) {}

  allocations(): Allocation[] {
    return [...this.output.allocations(), ...this.saved];
  }
}

/** A layout on the GPU. */
export interface Placement {
  positions: Pointer;
  slots: Pointer;
  paths: Pointer;
  queryRuns(group: number): { runs: Pointer; count: number };
}

/** Lists that are uploaded when first asked for, and kept. */
export class Lists implements Held {
  private readonly made = new Map<string, { allocation: Allocation; pointers: Pointer[]; lengths: number[] }>();

  constructor(private readonly gpu: Gpu) {}

  get(key: string, make: () => ArrayLike<number>[]): { pointers: Pointer[]; lengths: number[] } {
    if (!this.made.has(key)) {
      const lists = make();
      const uploaded = uploadIntegers(this.gpu, lists, (bytes) => this.gpu.allocateLasting(bytes));
      this.made.set(key, { ...uploaded, lengths: lists.map(({ length }) => length) });
    }
    return this.made.get(key)!;
  }

  queryRuns(key: string, make: () => number[]): ReturnType<Placement['queryRuns']> {
    const { pointers, lengths } = this.get(`queries ${key}`, () => [make()]);
    return { runs: pointers[0]!, count: lengths[0]! / 3 };
  }

  allocations(): Allocation[] {
    return [...this.made.values()].map(({ allocation }) => allocation);
  }
}

/** Every layer of a pass, forward and backward, has the same. */
class PlacedForest implements Held {
  readonly lists: Lists;
  readonly forest: ReturnType<typeof chainsOf>;
  private paths?: Allocation;
  private placement?: Placement;

  constructor(
    private readonly context: Context,
    readonly layout: ForestLayout,
    readonly cached: boolean,
  ) {
    this.lists = new Lists(context.gpu);
    this.forest = chainsOf(layout);
  }

  place(): Placement {
    if (this.placement) return this.placement;
    const { layout, lists, forest, context } = this;
    let length = 0;
    const starts = forest.chains.map(({ end }) => [length, (length += layout.positions[end - 1]! + 1)][0]!);
    const traces = forest.chains.flatMap(({ segment }, chain) => [segment, starts[chain]!]);
    const { pointers } = lists.get('layout', () => [
      layout.positions,
      layout.slots,
      traces,
      forest.segments,
      layout.pageTable,
    ]);
    const [positions, slots, tracesAt, segments, pageTable] = pointers;
    const paths = (this.paths = context.gpu.allocateLasting(4 * length));
    context.kernels.launch('tracePaths', starts.length, tracesAt, segments, this.cached ? pageTable : undefined, paths);
    return (this.placement = {
      ...{ positions: positions!, slots: slots!, paths },
      queryRuns: (group) =>
        lists.queryRuns(`${group}`, () => queryRuns(forest.chains, starts, layout.positions, group)),
    });
  }

  allocations(): (Allocation | undefined)[] {
    return [...this.lists.allocations(), this.paths];
  }
}

// Not a device's own, since it would be collected with the device and never be called.
const unusedTables = new FinalizationRegistry<{ gpu: Gpu; table: Allocation }>(({ gpu, table }) => gpu.free(table));

export class Attention {
  /** By padded head size. */
  readonly kernels = new Map<number, Kernels>();
  /** The layouts that stand for a decoder's buffers. */
  readonly standIns = new WeakMap<ForestLayout, Placement>();
  private readonly tables = new WeakMap<Float32Array, Allocation>();
  private latest?: PlacedForest;
  /** Gets each rotary table that is used. A graph has to keep its own from being freed. */
  tablesInUse?: Set<Float32Array>;

  constructor(private readonly context: Context) {}

  private headBytes({ headSize }: AttentionShape): number {
    return paddedHead(headSize) * BYTES[this.context.format];
  }

  createCache(shape: AttentionShape, pageCount: number, from?: Cache): Cache {
    const { gpu } = this.context;
    const data = gpu.allocateLasting(pageCount * PAGE_TOKENS * 2 * shape.kvHeads * this.headBytes(shape));
    if (from) gpu.addon.copy(data.address, from.data.address, from.data.bytes);
    gpu.free(from?.data);
    return new Cache(pageCount, data);
  }

  dropForest(): void {
    if (this.latest) this.context.release(this.latest);
    this.latest = undefined;
  }

  private forestFor(layout: ForestLayout, cached: boolean): PlacedForest {
    if (this.latest?.layout === layout && this.latest.cached === cached) return this.latest;
    this.dropForest();
    return (this.latest = new PlacedForest(this.context, layout, cached));
  }

  private tableOf({ rotary }: AttentionShape): Pointer {
    const { gpu } = this.context;
    this.tablesInUse?.add(rotary);
    if (!this.tables.has(rotary)) {
      this.tables.set(rotary, gpu.upload(rotary, gpu.allocateLasting(rotary.byteLength)));
      unusedTables.register(rotary, { gpu, table: this.tables.get(rotary)! });
    }
    return this.tables.get(rotary)!;
  }

  private settingsOf(shape: AttentionShape) {
    const { heads, kvHeads, headSize, rotarySize, window = NO_WINDOW, scale, queryGrowth } = shape;
    const head = paddedHead(headSize);
    const kernels = this.kernels.get(head);
    if (!kernels) throw new Error(`the device was not prepared for heads of ${headSize}`);
    return {
      ...{ kernels, head, group: heads / kvHeads },
      sizes: [heads, kvHeads, headSize, rotarySize, queryGrowth?.rate ?? 0, queryGrowth?.interval ?? 1],
      scoring: [Math.min(window, NO_WINDOW), Math.LOG2E * (scale ?? 1 / Math.sqrt(headSize))],
    };
  }

  forward(qkv: Tensor, shape: AttentionShape, layout: ForestLayout, cache?: Cache): Attended {
    const { context } = this;
    const { gpu } = context;
    const [tokens, { heads, kvHeads, headSize }] = [qkv.rows, shape];
    const { kernels, head, group, sizes, scoring } = this.settingsOf(shape);
    if (cache && layout.pageCount > cache.pageCount) throw new Error('the forest has more pages than its cache');
    const placement = this.standIns.get(layout) ?? this.forestFor(layout, cache !== undefined).place();
    const { positions, paths } = placement;
    const [{ runs, count }, slots] = [placement.queryRuns(group), cache && placement.slots];

    const queries = gpu.allocate(tokens * heads * this.headBytes(shape));
    const keys = cache?.data ?? gpu.allocate(tokens * 2 * kvHeads * this.headBytes(shape));
    const grid = packGrid(tokens, (heads + 2 * kvHeads) * head);
    kernels.launch('rotate', grid, qkv, positions, slots, this.tableOf(shape), queries, keys, ...sizes, tokens);
    context.release(qkv);

    const y = context.tensor(tokens, heads * headSize);
    const logSums = cache ? undefined : gpu.allocate(4 * tokens * heads);
    const pointers = [runs, positions, slots, paths, queries, keys, y, logSums];
    kernels.launch('attend', [count, kvHeads], ...pointers, group, headSize, ...scoring);
    if (!logSums) gpu.free(queries);
    return new Attended(y, shape, layout, logSums ? [queries, keys, logSums] : []);
  }

  backward({ output, shape, layout, saved }: Attended, dy: Tensor): Tensor {
    const { context } = this;
    const { gpu } = context;
    const [queries, keys, logSums] = saved;
    if (!queries) throw new Error('attention with a cache has no backward pass');
    const [tokens, { heads, kvHeads, headSize }] = [dy.rows, shape];
    const { kernels, head, group, sizes, scoring } = this.settingsOf(shape);
    const placed = this.forestFor(layout, false);
    const placement = placed.place();
    const [{ positions, paths }, { runs, count }] = [placement, placement.queryRuns(group)];

    const [dQueries, entries] = [gpu.allocate(queries.bytes), gpu.allocate(2 * queries.bytes)];
    const facts = gpu.allocate(FACT_BYTES * tokens * heads);
    const pointers = [runs, positions, paths, queries, keys, output, logSums, dy, dQueries, entries, facts];
    kernels.launch('queryGradients', [count, kvHeads], ...pointers, tokens * group, group, headSize, ...scoring);

    const byKey = placed.lists.get(`keys ${group} ${kvHeads} ${shape.window}`, () => {
      const plan = keyRuns(placed.forest.ends, layout.positions, group, kvHeads, shape.window);
      return [plan.runs, plan.firstPartials, placed.forest.ends];
    });
    const [[keyRunsAt, firstPartials, ends], keyRunCount] = [byKey.pointers, byKey.lengths[0]! / 4];
    const partials = gpu.allocate(4 * keyRunCount * KEY_TOKENS * 2 * kvHeads * head);
    const grid = [keyRunCount, kvHeads, head > 128 ? 2 : 1];
    kernels.launch(
      'keyGradients',
      grid,
      keyRunsAt,
      positions,
      ends,
      keys,
      entries,
      facts,
      partials,
      tokens,
      group,
      ...scoring,
    );
    gpu.free(entries, facts);

    const { scale = 1 / Math.fround(Math.sqrt(headSize)) } = shape;
    const dQkv = context.tensor(tokens, (heads + 2 * kvHeads) * headSize);
    const sources = [dQueries, partials, firstPartials, positions, this.tableOf(shape)];
    kernels.launch('rotateBackward', packGrid(tokens, dQkv.columns), ...sources, dQkv, ...sizes, scale, tokens);
    gpu.free(dQueries, partials);
    return dQkv;
  }
}
