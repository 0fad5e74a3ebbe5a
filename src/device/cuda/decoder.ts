// Decoding on fixed buffers. A step is recorded as a CUDA graph that feeds its own samples back in, and is replayed
// several times for each visit to the host.
import { range } from '../../util/collections.js';
import { SPAN, SPAN_FIELDS } from '../recurrent.js';
import { SEGMENT_FIELDS } from '../types.js';
import type * as Types from '../types.js';
import type { DecoderPlan, ForestBatch, Sampled } from '../types.js';
import { chainsOf, queryRuns } from './attention-plan.js';
import { Lists } from './attention.js';
import type { Attention } from './attention.js';
import { offset } from './gpu.js';
import type { Allocation, Gpu, Pointer, Pool } from './gpu.js';
import { SAMPLE_BYTES, unpackSamples } from './head.js';
import type { Head } from './head.js';
import { PACK_THREADS } from './kernels.js';
import { rowBucket } from './products.js';
import type { Context } from './tensors.js';

// A completion that ends leaves its row idle for up to this many steps, and the GPU waits for the host once in as many.
const STEPS = 16;
// Whole numbers that each completion has, in this order: one of each, and a span.
const STATE = ['counts', 'steps', 'ids', 'positions', 'slots', 'spans'] as const;
const STATE_FIELDS = STATE.length - 1 + SPAN_FIELDS;

/** A graph's addresses are fixed, so its activations come from blocks that nothing but the decoder's graphs use. */
class StepPool implements Pool {
  readonly blocks: Allocation[] = [];
  private readonly taken = new Map<Allocation, Allocation>();
  private handed: Allocation[] = [];
  private script?: Allocation[];

  constructor(private readonly gpu: Gpu) {}

  /** With `repeat`, hands out what the step before it got, since nothing can be allocated while recording. */
  beginStep(repeat: boolean): this {
    [this.script, this.handed] = [repeat ? this.handed.reverse() : undefined, []];
    this.taken.clear();
    return this;
  }

  take(bytes: number): Allocation {
    const block = this.script ? this.script.pop()! : this.smallestIdle(bytes);
    const view = { address: block.address, bytes };
    this.handed.push(block);
    this.taken.set(view, block);
    return view;
  }

  giveBack(view: Allocation): void {
    this.taken.delete(view);
  }

  private smallestIdle(bytes: number): Allocation {
    const busy = new Set(this.taken.values());
    const found = this.blocks.find((block) => block.bytes >= bytes && !busy.has(block));
    if (found) return found;
    const block = this.gpu.allocateLasting(bytes);
    this.blocks.push(block);
    this.blocks.sort((a, b) => a.bytes - b.bytes);
    return block;
  }
}

/** A span for each row, with no parent and no tokens. */
function idleSpans(rows: number): Int32Array {
  const spans = new Int32Array(rows * SPAN_FIELDS).fill(-1);
  for (let row = 0, at = 0; row < rows; row++, at += SPAN_FIELDS)
    [spans[at + SPAN.first], spans[at + SPAN.count]] = [row, 0];
  return spans;
}

export class Decoder implements Types.Decoder {
  readonly steps = STEPS;
  private readonly capacity: number;
  private readonly buffer: Allocation;
  private readonly at: Record<(typeof STATE)[number] | 'uniforms' | 'samples' | 'history' | 'paths', Pointer>;
  private readonly pool: StepPool;
  private readonly lists: Lists;
  private readonly tables = new Set<Float32Array>();
  /** By their number of rows. */
  private readonly graphs = new Map<number, number>();

  constructor(
    private readonly context: Context,
    private readonly attention: Attention,
    private readonly plan: DecoderPlan,
  ) {
    const capacity = (this.capacity = rowBucket(plan.replies));
    const bytesPerRow = {
      ...(Object.fromEntries(STATE.map((name) => [name, 4])) as Record<(typeof STATE)[number], number>),
      spans: 4 * SPAN_FIELDS,
      ...{ uniforms: 8 * STEPS, samples: SAMPLE_BYTES, history: SAMPLE_BYTES * STEPS, paths: 4 * plan.positions },
    };
    let end = 0;
    const starts = Object.entries(bytesPerRow).map(([name, bytes]) => [name, end, (end += bytes * capacity)] as const);
    this.buffer = context.gpu.allocateLasting(end);
    this.at = Object.fromEntries(starts.map(([name, start]) => [name, offset(this.buffer, start)])) as typeof this.at;
    [this.pool, this.lists] = [new StepPool(context.gpu), new Lists(context.gpu)];
  }

  async run(batch: ForestBatch, counts: Int32Array, uniforms: Float64Array): Promise<Sampled> {
    const { gpu } = this.context;
    const [replies, steps, rows] = [counts.length, Math.max(...counts), rowBucket(counts.length)];
    const overruns = counts.some((count, row) => batch.layout.positions[row]! + count > this.plan.positions);
    if (replies > this.capacity || steps > STEPS || overruns)
      throw new Error('this is more than the decoder was made for');
    this.load(batch, counts, uniforms);
    for (let step = 0; step < steps; step++) {
      if (this.graphs.has(rows)) gpu.addon.launchGraph(this.graphs.get(rows)!);
      else this.runAndRecord(rows);
    }
    const history = await gpu.read(this.at.history, new Int32Array(3 * steps * this.capacity));
    return unpackSamples(history, replies, this.capacity);
  }

  private load({ ids, layout }: ForestBatch, counts: Int32Array, uniforms: Float64Array): void {
    const { context, capacity, at } = this;
    const completions = counts.length;
    const state = new Int32Array(STATE_FIELDS * capacity);
    // The rows past the last completion are idle.
    const [slots, spans] = [new Int32Array(capacity).fill(-1), idleSpans(capacity)];
    slots.set(layout.slots);
    spans.set(layout.spans);
    const values = { counts, steps: [], ids, positions: layout.positions, slots, spans };
    STATE.forEach((name, index) => state.set(values[name], index * capacity));
    context.gpu.addon.upload(at.counts.address, state);
    const padded = new Float64Array((uniforms.length / completions) * capacity).fill(-1);
    for (let step = 0; step * completions < uniforms.length; step++)
      padded.set(uniforms.subarray(step * completions, (step + 1) * completions), step * capacity);
    context.gpu.addon.upload(at.uniforms.address, padded);

    // Each path runs on through the tokens that are to come.
    const { segments, chains } = chainsOf(layout);
    chains.forEach(({ segment }, row) => (segments[segment * SEGMENT_FIELDS + 1]! += counts[row]! - 1));
    const traces = chains.flatMap(({ segment }, row) => [segment, row * this.plan.positions]);
    context.withIntegers([traces, segments, layout.pageTable], (...lists) =>
      context.kernels.launch('tracePaths', completions, ...lists, at.paths),
    );
  }

  /** The real step comes first: it chooses the products' algorithms and fills the pool, which recording cannot do. */
  private runAndRecord(rows: number): void {
    const { context, attention, plan, at, pool } = this;
    const { gpu, kernels } = context;
    // Smaller graphs can use a larger one's blocks, but not the reverse.
    if (rows > Math.max(...this.graphs.keys())) this.dropGraphs();
    const batch = this.standIn(rows);
    const step = (): void => {
      const head = plan.step(batch) as Head;
      head.draw(plan, at.uniforms, at.samples);
      context.release(head);
      const state = [at.samples, at.history, ...STATE.map((name) => at[name]), at.paths, plan.positions, at.uniforms];
      kernels.launch('advance', Math.ceil(rows / PACK_THREADS), ...state, this.capacity, rows);
    };
    attention.tablesInUse = this.tables;
    try {
      gpu.withPool(pool.beginStep(false), step);
      const graph = gpu.record(() => gpu.withPool(pool.beginStep(true), step));
      this.graphs.set(rows, graph);
    } finally {
      attention.tablesInUse = undefined;
    }
  }

  private standIn(rows: number): ForestBatch {
    const { at, plan } = this;
    const [ids, positions, none] = [
      new Int32Array(rows),
      new Int32Array(rows).fill(plan.positions - 1),
      new Int32Array(),
    ];
    const spans = idleSpans(rows).map((value, at) => (at % SPAN_FIELDS === SPAN.count ? 1 : value));
    const layout = { positions, slots: none, segments: none, spans, pageTable: none, pageCount: 0 };
    const chains = range(rows).map((row) => ({ begin: row, end: row + 1, segment: row }));
    const paths = range(rows).map((row) => row * plan.positions);
    this.context.standIns.set(ids, at.ids).set(positions, at.positions).set(spans, at.spans);
    this.attention.standIns.set(layout, {
      ...at,
      queryRuns: (group) => this.lists.queryRuns(`${rows} ${group}`, () => queryRuns(chains, paths, positions, group)),
    });
    return { ids, layout };
  }

  private dropGraphs(): void {
    const { gpu } = this.context;
    for (const graph of this.graphs.values()) gpu.addon.releaseGraph(graph);
    this.graphs.clear();
    gpu.free(...this.pool.blocks.splice(0));
  }

  release(): void {
    this.dropGraphs();
    this.context.gpu.free(this.buffer, ...this.lists.allocations());
  }
}
