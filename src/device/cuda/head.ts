// The language head on a chunk of rows. Logits stay in float32: in bfloat16, one of 20 would be off by up to 0.06.
import type * as Types from '../types.js';
import type { Draw, HeadValues, Sampled, Softmax, Targets } from '../types.js';
import { offset } from './gpu.js';
import type { Allocation, Pointer } from './gpu.js';
import type { Argument } from './kernels.js';
import { packGrid } from './kernels.js';
import { linearBackward } from './linear.js';
import type { Product, Products } from './products.js';
import { uploadIntegers } from './tensors.js';
import type { Context, Held, Parameter, Tensor } from './tensors.js';

// kStretch and kHeadWarps in native/cuda/softmax.h. Its Stretch, Distribution and Sample are three words each.
const STRETCH = 1024;
const STRETCHES_PER_BLOCK = 4;
export const SAMPLE_BYTES = 12;

/** From `Sample`s, of which each `stride` begins with `rows` that count. */
export function unpackSamples(words: Int32Array, rows: number, stride = rows): Sampled {
  const floats = new Float32Array(words.buffer);
  const count = (words.length / 3 / stride) * rows;
  const [ids, logProbs, entropies] = [new Int32Array(count), new Float32Array(count), new Float32Array(count)];
  for (let at = 0; at < count; at++) {
    const from = 3 * (Math.floor(at / rows) * stride + (at % rows));
    ids[at] = words[from]!;
    logProbs[at] = floats[from + 1]!;
    entropies[at] = floats[from + 2]!;
  }
  return { ids, logProbs, entropies };
}

export class Head implements Types.Head, Held {
  private readonly rows: number;
  /** Padded, since products are slow on rows that are not aligned. */
  private readonly logits: Tensor;
  private readonly stretches: Allocation;
  /** The first arguments of the kernels that read a distribution. */
  private readonly distribution: Argument[];
  private asked?: { lists: Allocation; pointers: Pointer[]; distributions: Allocation };

  constructor(
    private readonly context: Context,
    private readonly products: Products,
    private readonly x: Tensor,
    private readonly weight: Parameter,
    private readonly softmax: Softmax,
    private readonly adapter?: Types.HeadAdapter,
  ) {
    const { vocabulary, temperature } = softmax;
    const [rows, pitch] = [(this.rows = x.rows), 8 * Math.ceil(weight.rows / 8)];
    const y = (this.logits = context.tensor(rows, pitch, 'float32'));
    const productOf = (input: Tensor, { working }: Parameter, added?: Tensor): Product => ({
      ...{ rows, columns: weight.rows, depth: input.columns, y, yStride: pitch, added, wide: true },
      a: { data: input, stride: input.columns },
      b: { data: working, stride: input.columns, transposed: true },
    });
    const narrow = adapter?.narrow(x) as Tensor | undefined;
    products.forward(productOf(x, weight), ...(narrow ? [productOf(narrow, adapter!.weight as Parameter, y)] : []));
    if (narrow) context.release(narrow);
    const count = Math.ceil(vocabulary / STRETCH);
    this.stretches = context.gpu.allocate(SAMPLE_BYTES * rows * count);
    this.distribution = [y, this.stretches, pitch, vocabulary, 1 / temperature];
    context.kernels.launch('sumStretches', [rows, Math.ceil(count / STRETCHES_PER_BLOCK)], ...this.distribution);
  }

  allocations(): (Allocation | undefined)[] {
    return [...this.logits.allocations(), this.stretches, this.asked?.lists, this.asked?.distributions];
  }

  async logProbs({ offsets, ids }: Targets): Promise<HeadValues> {
    const { gpu, kernels } = this.context;
    if (ids.some((id) => id < 0 || id >= this.softmax.vocabulary)) throw new Error('an id is outside the vocabulary');
    gpu.free(this.asked?.lists, this.asked?.distributions);
    const { allocation: lists, pointers } = uploadIntegers(gpu, [offsets, ids], (bytes) => gpu.allocate(bytes));
    const distributions = gpu.allocate(SAMPLE_BYTES * this.rows);
    this.asked = { lists, pointers, distributions };
    const values = new Float32Array(ids.length + this.rows);
    const results = gpu.allocate(values.byteLength);
    const outputs = [distributions, results, offset(results, 4 * ids.length)];
    kernels.launch('readTargets', this.rows, ...this.distribution, ...pointers, ...outputs);
    await this.readAndFree(results, values);
    return { logProbs: values.slice(0, ids.length), entropies: values.slice(ids.length) };
  }

  backward({ logProbs, entropies }: HeadValues): Tensor {
    const { context, logits, rows } = this;
    const { pointers, distributions } = this.asked!;
    const { vocabulary, temperature } = this.softmax;
    const dLogits = context.tensor(rows, logits.columns);
    const slopes = [context.gpu.upload(logProbs), context.gpu.upload(entropies)];
    const given = [logits, logits.columns, vocabulary, 1 / temperature, ...pointers, distributions, ...slopes];
    context.kernels.launch('logitGradients', [rows, Math.ceil(packGrid(1, logits.columns) / 4)], ...given, dLogits);
    context.gpu.free(...slopes);
    const own = linearBackward(context, this.products, this.x, this.weight, dLogits);
    const dx = (this.adapter?.backward(this.x, dLogits, own) as Tensor | undefined) ?? own;
    context.release(dLogits);
    return dx;
  }

  topIds(count: number): Promise<Int32Array> {
    const { gpu, kernels } = this.context;
    const [unsorted, ids] = [0, 1].map(() => gpu.clear(gpu.allocate(4 * this.rows * count)));
    const candidates = gpu.allocate(4 * this.rows * this.softmax.vocabulary);
    kernels.launch('topIds', this.rows, ...this.distribution, count, candidates, unsorted, ids);
    gpu.free(candidates, unsorted);
    return this.readAndFree(ids!, new Int32Array(this.rows * count));
  }

  /** Leaves a `Sample` for each row on the GPU. */
  draw({ topK, topP, minP = 0 }: Omit<Draw, 'uniforms'>, uniforms: Pointer, samples: Pointer): void {
    const { gpu, kernels } = this.context;
    const { vocabulary } = this.softmax;
    if (topK === 1 || (topK === 0 && topP >= 1 && minP === 0))
      return kernels.launch('sampleWhole', this.rows, ...this.distribution, topK === 1, uniforms, samples);
    const candidates = gpu.allocate(4 * this.rows * vocabulary);
    const truncation = [Math.min(topK, vocabulary), topP, -Math.log(minP)];
    kernels.launch('sampleTruncated', this.rows, ...this.distribution, ...truncation, candidates, uniforms, samples);
    gpu.free(candidates);
  }

  async sample(draw: Draw): Promise<Sampled> {
    const { gpu } = this.context;
    const [uniforms, samples] = [gpu.upload(draw.uniforms), gpu.allocate(SAMPLE_BYTES * this.rows)];
    this.draw(draw, uniforms, samples);
    gpu.free(uniforms);
    return unpackSamples(await this.readAndFree(samples, new Int32Array(3 * this.rows)), this.rows);
  }

  private readAndFree<T extends Float32Array | Int32Array>(from: Allocation, into: T): Promise<T> {
    const read = this.context.gpu.read(from, into);
    this.context.gpu.free(from);
    return read;
  }
}
