import { isDeepStrictEqual } from 'node:util';
import { UserError } from '../../util/errors.js';
import type { Memory } from '../memory.js';
import { PassQueue } from '../pass.js';
import { PAGE_TOKENS } from '../types.js';
import type * as Types from '../types.js';
import type { AttentionShape, ForestLayout, Softmax } from '../types.js';
import type { BatchLimits } from './attention-blocks.js';
import { AttentionPlan } from './attention-plan.js';
import { attend, attendBackward } from './attention.js';
import type { Handle } from './binding.js';
import * as head from './head.js';
import * as layers from './layers.js';
import { LARGEST_TENSOR, tfjsMemory } from './memory.js';
import type { Ops } from './ops.js';
import { TfjsParameter as Parameter } from './parameter.js';
import { Variable } from './variable.js';

interface Tensor extends Types.Tensor {
  data: Handle;
}

interface Attended extends Types.Attended {
  output: Tensor;
  /** Absent where there was a cache. */
  saved?: { qkv: Tensor; shape: AttentionShape; layout: ForestLayout };
}

interface Head extends Types.Head {
  free(): void;
}

interface Cache extends Types.KvCache {
  rows: Variable;
}

type Held = Tensor | Parameter | Cache | Attended | Head;

// A processor is fastest on batches that fit its cache. A card computes far more in the time of starting an operation.
const ON_PROCESSOR: BatchLimits = { elements: 2 ** 22, overhead: 2 ** 16 };
const ON_CARD: BatchLimits = { elements: 2 ** 25, overhead: 2 ** 22 };

/** The device interface on TensorFlow's operations, in float32. */
export class TfjsDevice implements Types.Device {
  readonly batchInvariant = false;
  readonly format = 'float32';
  readonly memory: Memory;
  private readonly passes = new PassQueue<Held>((item) => this.release(item));
  private readonly plans: AttentionPlan[] = [];
  /** What they hold. */
  private readonly planned: Handle[] = [];

  constructor(
    readonly ops: Ops,
    readonly description: string,
    gpu?: Memory['gpu'],
    private readonly limits = gpu ? ON_CARD : ON_PROCESSOR,
  ) {
    this.memory = tfjsMemory(limits.elements, gpu);
  }

  private compute(operation: () => Handle, ...consumed: Tensor[]): Tensor {
    const data = this.ops.tidy(operation);
    this.release(...consumed);
    return this.passes.made({ rows: data.shape[0]!, columns: data.shape[1]!, format: this.format, data });
  }

  pass<T>(work: () => Promise<T>): Promise<T> {
    return this.passes.run(work).catch((error: unknown) => {
      this.dropPlans();
      throw error;
    });
  }

  createParameter(rows: number, columns: number): Parameter {
    if (rows * columns > LARGEST_TENSOR)
      throw new UserError(`this model has a matrix of ${rows} by ${columns}, and TensorFlow's limit is 2^31 elements.`);
    return new Parameter(this.ops, rows, columns);
  }

  makeTrainable(parameter: Parameter): void {
    this.ops.scope(() => parameter.makeTrainable());
  }

  write(parameter: Parameter, slot: Types.Slot, fill: (values: Float32Array) => void): void {
    const values = new Float32Array(parameter.rows * parameter.columns);
    fill(values);
    this.ops.scope(() => parameter.set(slot, this.ops.floats([parameter.rows, parameter.columns], values)));
  }

  read(parameter: Parameter, slot: Types.Slot): Promise<Float32Array> {
    return Promise.resolve(this.ops.scope(() => this.ops.download(parameter.get(slot))));
  }

  blend(target: Parameter, source: Parameter, share: number): void {
    const { ops } = this;
    ops.scope(() => target.set('value', ops.add(ops.mul(target.value, 1 - share), ops.mul(source.value, share))));
  }

  createCache({ kvHeads, headSize }: AttentionShape, pageCount: number, from?: Cache): Cache {
    const { ops } = this;
    const rows = ops.scope(() => {
      const added = ops.zeros([(pageCount - (from?.pageCount ?? 0)) * PAGE_TOKENS * 2 * kvHeads, headSize]);
      return new Variable(ops, from ? ops.concat([from.rows.value, added], 0) : added);
    });
    if (from) this.release(from);
    return { pageCount, rows };
  }

  release(...held: Held[]): void {
    for (const item of held) {
      this.passes.released(item);
      if ('data' in item) this.ops.free(item.data);
      else if ('output' in item) this.release(item.output, ...(item.saved ? [item.saved.qkv] : []));
      else if ('sample' in item) item.free();
      else {
        (item instanceof Parameter ? item : item.rows).free();
        this.dropPlans();
      }
    }
  }

  private gather(x: Handle, rows: Int32Array): Tensor {
    return this.compute(() => this.ops.gather(x, this.ops.indices([rows.length], rows)));
  }

  embed(table: Parameter, ids: Int32Array): Tensor {
    return this.gather(table.value, ids);
  }

  embedBackward(table: Parameter, ids: Int32Array, dy: Tensor): void {
    const { ops } = this;
    if (table.trainable) ops.scope(() => table.set('gradient', ops.scatterAdd(table.get('gradient'), ids, dy.data)));
  }

  zeros(rows: number, columns: number): Tensor {
    return this.compute(() => this.ops.zeros([rows, columns]));
  }

  upload(rows: number, columns: number, values: Float32Array): Tensor {
    return this.compute(() => this.ops.floats([rows, columns], values.slice()));
  }

  download(x: Tensor): Promise<Float32Array> {
    return Promise.resolve(this.ops.download(x.data));
  }

  gatherRows(x: Tensor, indices: Int32Array): Tensor {
    return this.gather(x.data, indices);
  }

  addRows(target: Tensor, indices: Int32Array, rows: Tensor): Tensor {
    return this.compute(() => this.ops.scatterAdd(target.data, indices, rows.data), target);
  }

  sliceColumns(x: Tensor, first: number, count: number, scale: number): Tensor {
    return this.compute(() => this.ops.scaled(this.ops.columns(x.data, first, count), scale));
  }

  addColumns(target: Tensor, first: number, part: Tensor, scale: number): Tensor {
    const { ops } = this;
    const after = target.columns - first - part.columns;
    return this.compute(() => ops.add(target.data, ops.padColumns(ops.scaled(part.data, scale), first, after)), target);
  }

  private plus(x: Handle, other: Tensor | undefined): Handle {
    return other ? this.ops.add(x, other.data) : x;
  }

  linear(x: Tensor, weight: Parameter, { bias, residual }: { bias?: Parameter; residual?: Tensor } = {}): Tensor {
    const y = this.compute(() => this.plus(this.ops.matMul(x.data, weight.value, 'b'), residual));
    return bias ? this.addBias(y, bias) : y;
  }

  linearBackward(x: Tensor, weight: Parameter, dy: Tensor): Tensor {
    weight.accumulate(() => this.ops.matMul(dy.data, x.data, 'a'));
    return this.compute(() => this.ops.matMul(dy.data, weight.value));
  }

  addBias(x: Tensor, bias: Parameter): Tensor {
    return this.compute(() => this.ops.add(x.data, bias.value), x);
  }

  biasBackward(bias: Parameter, dy: Tensor): void {
    bias.accumulate(() => this.ops.reduce('Sum', dy.data, 0));
  }

  norm(x: Tensor, gain: Parameter, norm: Types.Norm): Tensor {
    return this.compute(() => layers.norm(this.ops, x.data, gain.value, norm));
  }

  normBackward(x: Tensor, gain: Parameter, norm: Types.Norm, dy: Tensor, carried?: Tensor): Tensor {
    return this.compute(() => {
      const { dx, dGain } = layers.normBackward(this.ops, x.data, gain.value, norm, dy.data);
      gain.accumulate(dGain);
      return this.plus(dx, carried);
    });
  }

  normHeads(qkv: Tensor, gain: Parameter, norm: Types.HeadNorm): Tensor {
    return this.compute(() => layers.normHeads(this.ops, qkv.data, gain.value, norm));
  }

  normHeadsBackward(qkv: Tensor, gain: Parameter, norm: Types.HeadNorm, dy: Tensor): Tensor {
    return this.compute(() => {
      const { dx, dGain } = layers.normHeadsBackward(this.ops, qkv.data, gain.value, norm, dy.data);
      gain.accumulate(dGain);
      return dx;
    });
  }

  gelu(x: Tensor): Tensor {
    return this.compute(() => layers.gelu(this.ops, x.data));
  }

  geluBackward(x: Tensor, dy: Tensor): Tensor {
    return this.compute(() => layers.geluBackward(this.ops, x.data, dy.data));
  }

  gate(x: Tensor, activation?: Types.GateActivation): Tensor {
    return this.compute(() => layers.gate(this.ops, x.data, activation));
  }

  gateBackward(x: Tensor, dy: Tensor, activation?: Types.GateActivation): Tensor {
    return this.compute(() => layers.gateBackward(this.ops, x.data, dy.data, activation));
  }

  /** Every layer of a pass, forward and backward, has the same layout, so the latest one's plans are kept. */
  private planFor(shape: AttentionShape, layout: ForestLayout, cached: boolean): AttentionPlan {
    const { ops, plans } = this;
    if (plans.some((plan) => plan.layout !== layout || cached !== Boolean(plan.stored))) this.dropPlans();
    let plan = plans.find((known) => isDeepStrictEqual(known.shape, shape));
    if (!plan)
      plans.push((plan = ops.scope(() => new AttentionPlan(ops, shape, layout, cached, this.limits, this.planned))));
    return plan;
  }

  private dropPlans(): void {
    this.plans.length = 0;
    for (const handle of this.planned.splice(0)) this.ops.free(handle);
  }

  attention(qkv: Tensor, shape: AttentionShape, layout: ForestLayout, cache?: Cache): Attended {
    const run = (): Handle => attend(this.ops, qkv.data, this.planFor(shape, layout, Boolean(cache)), cache?.rows);
    return cache ? { output: this.compute(run, qkv) } : { output: this.compute(run), saved: { qkv, shape, layout } };
  }

  attentionBackward({ saved }: Attended, dy: Tensor): Tensor {
    const { qkv, shape, layout } = saved!;
    return this.compute(() => attendBackward(this.ops, qkv.data, this.planFor(shape, layout, false), dy.data));
  }

  head(x: Tensor, weight: Parameter, softmax: Softmax, adapter?: Types.HeadAdapter): Head {
    const { ops } = this;
    const narrow = adapter?.narrow(x) as Tensor | undefined;
    let logits: Handle | undefined = ops.tidy(() => {
      const plain = ops.matMul(x.data, weight.value, 'b');
      return narrow ? ops.add(plain, ops.matMul(narrow.data, (adapter!.weight as Parameter).value, 'b')) : plain;
    });
    if (narrow) this.release(narrow);
    let logProbs: Handle | undefined;
    let asked: [Types.Targets, entropies: Float32Array];
    const free = (): void => {
      for (const handle of [logits, logProbs]) ops.free(handle);
      logits = logProbs = undefined;
    };
    return this.passes.made<Head>({
      free,
      logProbs(targets) {
        logProbs ??= head.logSoftmax(ops, logits!, softmax);
        const values = ops.scope(() => head.readTargets(ops, logProbs!, targets));
        asked = [targets, values.entropies];
        return Promise.resolve(values);
      },
      backward: (gradients) => {
        const dLogits = this.compute(() => {
          const usable = ops.tidy(() => head.targetsBackward(ops, logProbs!, softmax, ...asked, gradients));
          return ops.padColumns(usable, 0, weight.rows - softmax.vocabulary);
        });
        // The weight's gradient needs their room.
        free();
        const own = this.linearBackward(x, weight, dLogits);
        const dx = adapter?.backward(x, dLogits, own) ?? own;
        this.release(dLogits);
        return dx;
      },
      topIds: (count) => Promise.resolve(ops.scope(() => head.topIds(ops, logits!, softmax, count))),
      sample: (draw) => Promise.resolve(ops.scope(() => head.sample(ops, logits!, softmax, draw))),
    });
  }

  zeroGradients(parameters: readonly Parameter[]): void {
    for (const parameter of parameters) parameter.zeroGradient();
  }

  gradientNorm(parameters: readonly Parameter[]): Promise<number> {
    const { ops } = this;
    const gradients = parameters.flatMap(({ gradient }) => gradient ?? []);
    if (gradients.length === 0) return Promise.resolve(0);
    const halved = ops.scope(() => ops.download(ops.stack(gradients.map((gradient) => ops.run('L2Loss', [gradient])))));
    return Promise.resolve(Math.sqrt(2 * halved.reduce((a, b) => a + b, 0)));
  }

  adamw(parameters: readonly Parameter[], step: Types.AdamStep): void {
    for (const parameter of parameters) this.ops.scope(() => parameter.adamw(step));
  }
}
