// Launches the kernels of native/cuda/experts.cu. Routes stay on the GPU, so a decoder can record all of it.
import { checkProduct, checkRoutes } from '../experts.js';
import type * as Types from '../experts.js';
import type { Router } from '../experts.js';
import { PAGE_TOKENS } from '../types.js';
import type { ForestLayout, Format } from '../types.js';
import { generalKernels } from './compile.js';
import type { KernelSet } from './compile.js';
import { offset } from './gpu.js';
import type { Allocation, Pointer } from './gpu.js';
import { PACK_THREADS } from './kernels.js';
import type { Kernels } from './kernels.js';
import type { Context, Parameter, Tensor } from './tensors.js';

export const expertKernels = (format: Format): KernelSet => ({ ...generalKernels(format), files: ['experts.cu'] });

// kBlockRows and kBlockColumns, and the warps of kRouteThreads.
const BLOCK = { rows: 64, columns: 128 };
const TOKENS_PER_BLOCK = 4;

const LISTS = ['choices', 'places', 'sources', 'weights', 'starts', 'bands'] as const;

class Routing implements Types.Routing {
  readonly pairs: number;
  /** What `route` and `groupPairs` set. */
  readonly at: Record<(typeof LISTS)[number], Pointer>;
  private readonly bands: number;
  private readonly lists: Allocation;

  /** `scores` are the logits at first, and then the probabilities. */
  constructor(
    private readonly owner: CudaExperts,
    private readonly scores: Tensor,
    private readonly router: Router,
    given?: Int32Array,
  ) {
    const [{ context, kernels }, { experts, chosen, normalised, shared = false }] = [owner, router];
    const pairs = (this.pairs = scores.rows * chosen);
    this.bands = Math.floor(pairs / BLOCK.rows) + experts;
    const pitch = 4 * (pairs + experts + 1);
    this.lists = context.gpu.allocate(LISTS.length * pitch);
    const lists = LISTS.map((_, index) => offset(this.lists, index * pitch));
    this.at = Object.fromEntries(LISTS.map((name, index) => [name, lists[index]])) as typeof this.at;

    const [forced, grid] = [given && context.gpu.upload(given), Math.ceil(scores.rows / TOKENS_PER_BLOCK)];
    kernels.launch('route', grid, scores, forced, lists[0], experts, chosen, normalised, shared, scores.rows);
    context.gpu.free(forced);
    kernels.launch('groupPairs', experts, scores, ...lists, experts, chosen, pairs);
  }

  private mix(x: Tensor, rows: number, count: number, ...by: [indices?: Pointer, factors?: Pointer, added?: Tensor]) {
    const y = this.owner.context.tensor(rows, x.columns);
    this.owner.kernels.overMatrix('mixRows', rows, x.columns, x, by[0], by[1], by[2], y, count);
    return y;
  }

  spread(x: Tensor): Tensor {
    requireRows(this.scores.rows, x);
    return this.mix(x, this.pairs, 1, this.at.sources);
  }

  collect(pairs: Tensor, residual?: Tensor): Tensor {
    requireRows(this.pairs, pairs);
    requireRows(this.scores.rows, residual, pairs.columns);
    return this.mix(pairs, this.scores.rows, this.router.chosen, this.at.places, undefined, residual);
  }

  weigh(pairs: Tensor): Tensor {
    requireRows(this.pairs, pairs);
    return this.mix(pairs, this.pairs, 1, undefined, this.at.weights);
  }

  backward(weighed: Tensor, dWeighed: Tensor): Tensor {
    const [{ context, kernels }, { experts, chosen }, { scores, at }] = [this.owner, this.router, this];
    for (const x of [weighed, dWeighed]) requireRows(this.pairs, x, weighed.columns);
    const dLogits = context.tensor(scores.rows, experts);
    const pointers = [scores, at.choices, at.places, weighed, dWeighed, dLogits];
    const sizes = [experts, chosen, weighed.columns, scores.rows];
    kernels.launch('routeBackward', Math.ceil(scores.rows / TOKENS_PER_BLOCK), ...pointers, ...sizes);
    return dLogits;
  }

  private multiply(kernel: string, x: Tensor, weights: readonly Parameter[], columns: number): Tensor {
    const [{ owner, at }, { rows: outputs, columns: inputs, nf4 }] = [this, weights[0]!];
    const y = owner.context.tensor(x.rows, columns);
    const grid = [Math.ceil(columns / BLOCK.columns), this.bands];
    owner.kernels.launch(kernel, grid, x, owner.tableOf(weights), at.starts, at.bands, y, nf4, outputs, inputs);
    return y;
  }

  linear(x: Tensor, weights: readonly Parameter[]): Tensor {
    checkProduct(this.pairs, this.router.experts, x, weights);
    return this.multiply('expertProduct', x, weights, weights[0]!.rows);
  }

  linearBackward(x: Tensor, weights: readonly Parameter[], dy: Tensor): Tensor {
    const { owner, at } = this;
    checkProduct(this.pairs, this.router.experts, x, weights, dy);
    if (weights.every(({ slots }) => slots.gradient)) {
      const grid = [Math.ceil(x.columns / BLOCK.columns), Math.ceil(dy.columns / BLOCK.rows), weights.length];
      owner.kernels.launch('expertGradient', grid, x, dy, owner.tableOf(weights), at.starts, dy.columns, x.columns);
    }
    return this.multiply('expertProductBackward', dy, weights, x.columns);
  }

  release(): void {
    this.owner.context.gpu.free(this.lists, ...this.scores.allocations());
  }
}

function requireRows(rows: number, x?: Tensor, columns = x?.columns): void {
  if (x && (x.rows !== rows || x.columns !== columns)) throw new Error('these shapes do not fit the experts');
}

class RouteCache implements Types.RouteCache {
  private bySlot?: Allocation;

  constructor(
    private readonly owner: CudaExperts,
    private readonly chosen: number,
  ) {}

  reserve(pageCount: number): void {
    const { gpu } = this.owner.context;
    const [before, bytes] = [this.bySlot, 4 * pageCount * PAGE_TOKENS * this.chosen];
    if (before && before.bytes >= bytes) return;
    this.bySlot = gpu.allocateLasting(bytes);
    if (before) gpu.addon.copy(this.bySlot.address, before.address, before.bytes);
    gpu.free(before);
  }

  private copy(choices: Pointer, slots: Pointer, toCache: boolean, pairs: number): void {
    const grid = Math.ceil(pairs / PACK_THREADS);
    this.owner.kernels.launch('copyChoices', grid, choices, this.bySlot, slots, toCache, this.chosen, pairs);
  }

  private checked(slots: Int32Array): Int32Array {
    if (slots.some((slot) => 4 * slot * this.chosen >= this.bySlot!.bytes)) throw new Error('no such slot is cached');
    return slots;
  }

  write({ at, pairs }: Routing, layout: ForestLayout): void {
    const [onGpu, copy] = [
      this.owner.decoderSlots(layout),
      (slots: Pointer) => this.copy(at.choices, slots, true, pairs),
    ];
    if (onGpu) copy(onGpu);
    else this.owner.context.withIntegers([this.checked(layout.slots)], copy);
  }

  /** Through the scratch, since it runs between passes, where nothing recovers from a lack of memory. */
  async readChoices(slots: Int32Array): Promise<Int32Array> {
    const [{ gpu }, { chosen }] = [this.owner.context, this];
    const [choices, most] = [new Int32Array(slots.length * chosen), Math.floor(gpu.scratch.bytes / 4 / (1 + chosen))];
    for (let first = 0; first < slots.length; first += most) {
      const piece = this.checked(slots.subarray(first, first + most));
      const gathered = offset(gpu.upload(piece, gpu.scratch), piece.byteLength);
      this.copy(gathered, gpu.scratch, false, piece.length * chosen);
      await gpu.read(gathered, choices.subarray(first * chosen, (first + most) * chosen));
    }
    return choices;
  }

  release(): void {
    this.owner.context.gpu.free(this.bySlot);
  }
}

export class CudaExperts implements Types.Experts {
  /** Set when a model with experts is prepared. */
  kernels!: Kernels;
  /** By the first expert's weight. A decoder's graphs read them, so they last as long as that does. */
  private readonly tables = new Map<object, { addresses: number[]; held: Allocation }>();

  /** `decoderSlots` gives the slots on the GPU, where a layout stands in for a decoder's. */
  constructor(
    readonly context: Context,
    readonly decoderSlots: (layout: ForestLayout) => Pointer | undefined,
  ) {}

  route(logits: Tensor, router: Router, given?: Int32Array): Routing {
    checkRoutes(logits, router, given);
    return new Routing(this, logits, router, given);
  }

  createCache({ chosen }: Router): RouteCache {
    return new RouteCache(this, chosen);
  }

  /** An `ExpertWeight` for each. */
  tableOf(weights: readonly Parameter[]): Pointer {
    const { gpu } = this.context;
    const addresses = weights.flatMap(({ working, slots }) => [working.address, slots.gradient?.address ?? 0]);
    const known = this.tables.get(weights[0]!);
    if (known?.addresses.every((address, at) => address === addresses[at])) return known.held;
    const held = gpu.upload(
      BigUint64Array.from(addresses, BigInt),
      known?.held ?? gpu.allocateLasting(8 * addresses.length),
    );
    this.tables.set(weights[0]!, { addresses, held });
    return held;
  }

  /** For whatever the device releases. */
  forget(item: object): void {
    this.context.gpu.free(this.tables.get(item)?.held);
    this.tables.delete(item);
  }
}
