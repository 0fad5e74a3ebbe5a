// Matrix products. A forward product must give a row the same bits in any batch, which cuBLASLt does not promise. So
// native/cuda/product.cu defines those bits, and the fastest of the library's algorithms that reproduces them is used.
import { range } from '../../util/collections.js';
import { offset } from './gpu.js';
import type { Allocation, Pointer } from './gpu.js';
import { BYTES } from './tensors.js';
import type { Context } from './tensors.js';

export interface Factor {
  data: Pointer;
  /** Elements from one stored row to the next. */
  stride: number;
  transposed?: boolean;
}

/** y[rows][columns] = a[rows][depth] b[depth][columns] + added + bias */
export interface Product {
  rows: number;
  columns: number;
  depth: number;
  a: Factor;
  b: Factor;
  y: Pointer;
  yStride: number;
  /** Laid out as y, and may be y. */
  added?: Pointer;
  bias?: Pointer;
  /** y is float32, whatever the device's format. */
  wide?: boolean;
}

/** One of cuBLASLt's, or null for our own product. */
type Algorithm = Uint8Array | null;

const ALGORITHM_BYTES = 64;
const OWN_TILE = 64;
const MOST_REMEMBERED = 4096;
const CANDIDATES = 12;
// Odd, so that each row of the sample falls at every place in a tile.
const SAMPLE_PERIOD = 61;
const SAMPLE = { input: 0, weight: 1, added: 2 };
const LARGEST_SAMPLE_WEIGHT = 2 ** 24;
// A candidate is timed on this many multiplications, in at most so many products.
const TIMED = { multiplications: 2e10, products: 16 };

/** Numbers of rows that one algorithm, or one graph, serves. */
export const rowBucket = (rows: number): number =>
  rows > 64 && rows <= 512 ? 64 * Math.ceil(rows / 64) : Math.max(16, 2 ** Math.ceil(Math.log2(rows)));

const keyOf = ({ columns, depth, a, b, yStride, added, bias, wide }: Product, rows: number): string =>
  [rows, columns, depth, a.stride, a.transposed, b.stride, b.transposed, yStride, !added, !bias, !wide].join();

export class Products {
  /** By shape. Those that are null fell back on our own product. */
  readonly forwardAlgorithms = new Map<string, Algorithm>();
  private readonly backwardAlgorithms = new Map<string, Algorithm>();

  constructor(private readonly context: Context) {}

  /**
   * For `b` transposed, as weights are, and with `added` or `bias` but not both. Choosing an algorithm overwrites y, so
   * products that add up in one y must come in one call.
   */
  forward(...products: Product[]): void {
    const algorithms = products.map((product) => {
      const key = keyOf(product, rowBucket(product.rows));
      if (!this.forwardAlgorithms.has(key)) this.forwardAlgorithms.set(key, this.chooseForward(product));
      return this.forwardAlgorithms.get(key)!;
    });
    products.forEach((product, at) => this.run(product, algorithms[at]!));
  }

  /** These need only repeat from run to run. */
  backward(product: Product): void {
    const [known, workspace] = [this.backwardAlgorithms, this.context.gpu.scratch];
    const key = keyOf(product, product.rows);
    if (known.size > MOST_REMEMBERED) known.clear();
    if (!known.has(key)) known.set(key, this.suggest(product, 1, workspace)[0] ?? null);
    this.run(product, known.get(key)!, workspace);
  }

  /** `Fields` in native/cuda/host/products.cc. */
  private fields({ rows, columns, depth, a, b, y, yStride, added, bias, wide }: Product, workspace?: Allocation) {
    const float32 = this.context.format === 'float32';
    // prettier-ignore
    return Float64Array.of(
      rows, columns, depth, a.data.address, a.stride, Number(!!a.transposed), b.data.address, b.stride,
      Number(!!b.transposed), y.address, yStride, added?.address ?? 0, bias?.address ?? 0, Number(float32),
      Number(float32 || !!wide), workspace?.address ?? 0, workspace?.bytes ?? 0,
    );
  }

  private suggest(product: Product, most: number, workspace?: Allocation): Uint8Array[] {
    const all = new Uint8Array(most * ALGORITHM_BYTES);
    const count = this.context.gpu.addon.suggestAlgorithms(this.fields(product, workspace), all);
    return range(count).map((at) => all.subarray(at * ALGORITHM_BYTES, (at + 1) * ALGORITHM_BYTES));
  }

  private run(product: Product, algorithm: Algorithm, workspace?: Allocation): void {
    const { gpu, kernels } = this.context;
    if (algorithm && gpu.addon.multiply(this.fields(product, workspace), algorithm)) return;
    const { rows, columns, depth, a, b, y, yStride, added, bias, wide = false } = product;
    const grid = [Math.ceil(rows / OWN_TILE), Math.ceil(columns / OWN_TILE)];
    const left = a.transposed ? [a.data, 1, a.stride] : [a.data, a.stride, 1];
    const right = b.transposed ? [b.data, b.stride, 1] : [b.data, 1, b.stride];
    kernels.launch('product', grid, ...left, ...right, added, bias, y, yStride, wide, rows, columns, depth);
  }

  /** Overwrites y. With no workspace, the library is less apt to split the depth. */
  private chooseForward(real: Product): Algorithm {
    const { gpu, kernels, format } = this.context;
    // In float32 the library leaves tensor cores alone, so it could not agree. Nor does it add a bias of another format.
    const candidates = format === 'float32' || (real.wide && real.bias) ? [] : this.suggest(real, CANDIDATES);
    if (candidates.length === 0) return null;

    const { rows, columns, depth, yStride, wide } = real;
    const held: Allocation[] = [];
    const take = (bytes: number): Allocation => held[held.push(gpu.allocateLasting(bytes)) - 1]!;
    const filled = (role: number, height: number, width: number, period = SAMPLE_PERIOD): Pointer => {
      const values = take(height * width * BYTES[format]);
      kernels.overMatrix('fillProbe', height, width, values, role, period);
      return values;
    };
    try {
      // A language head is too large to hold twice, and its float32 result shows any difference.
      const isHead = wide && columns * depth > LARGEST_SAMPLE_WEIGHT;
      const height = Math.max(rows, SAMPLE_PERIOD);
      const words = wide ? 2 : 1;
      const sample: Product = {
        ...real,
        a: { ...real.a, data: filled(SAMPLE.input, height, depth) },
        b: isHead ? real.b : { ...real.b, data: filled(SAMPLE.weight, columns, depth, columns) },
        added: real.added && filled(SAMPLE.added, height, yStride * words),
        bias: real.bias && filled(SAMPLE.added, 1, columns),
      };
      const period = (): Product => ({ ...sample, rows: SAMPLE_PERIOD, y: take(SAMPLE_PERIOD * yStride * 2 * words) });
      const [expected, small, differs] = [period(), period(), gpu.clear(take(4 * candidates.length))];
      this.run(expected, null);
      // It will serve other numbers of rows too, and a library is most apt to split the depth where they are few.
      const usable = candidates.map((algorithm, at) =>
        [small, sample].every((trial) => {
          if (!gpu.addon.multiply(this.fields(trial), algorithm)) return false;
          const compared = [trial.y, expected.y, SAMPLE_PERIOD, yStride * words, offset(differs, 4 * at)];
          kernels.overMatrix('compareProbe', trial.rows, columns * words, ...compared);
          return true;
        }),
      );
      const verdicts = new Int32Array(candidates.length);
      gpu.addon.readNow(verdicts, differs.address);
      const faithful = candidates.filter((_, at) => usable[at] && verdicts[at] === 0);
      return this.fastest(sample, faithful);
    } finally {
      gpu.free(...held);
    }
  }

  /** All give the same bits, so timing cannot change a result. */
  private fastest(sample: Product, algorithms: Uint8Array[]): Algorithm {
    if (algorithms.length < 2) return algorithms[0] ?? null;
    const { gpu } = this.context;
    const repeats = Math.min(
      TIMED.products,
      Math.ceil(TIMED.multiplications / (sample.rows * sample.columns * sample.depth)),
    );
    const times = algorithms.map((algorithm) => {
      // As a graph, since a small product takes less time than launching it.
      const graph = gpu.record(() => range(repeats).forEach(() => this.run(sample, algorithm)));
      gpu.addon.launchGraph(graph);
      gpu.addon.startStopwatch();
      gpu.addon.launchGraph(graph);
      const time = gpu.addon.stopStopwatch();
      gpu.addon.releaseGraph(graph);
      return time;
    });
    return algorithms[times.indexOf(Math.min(...times))]!;
  }
}
