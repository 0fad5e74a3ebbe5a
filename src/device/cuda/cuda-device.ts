import type { Memory } from '../memory.js';
import { isMoment } from '../optimizer.js';
import type { MomentBits } from '../optimizer.js';
import type * as Types from '../types.js';
import type { AttentionShape, ForestLayout, Format, Norm, Slot } from '../types.js';
import { Attention, paddedHead } from './attention.js';
import type { Attended, Cache } from './attention.js';
import { checkAttention, checkDeltaRule, checkExperts, checkRecurrent } from './check.js';
import { attentionKernels } from './compile.js';
import { Decoder } from './decoder.js';
import { CudaDeltaRule, deltaRuleKernels } from './delta-rule.js';
import { CudaExperts, expertKernels } from './experts.js';
import type { Pointer } from './gpu.js';
import { Head } from './head.js';
import type { Kernels } from './kernels.js';
import * as layers from './layers.js';
import { addBias, linear, linearBackward } from './linear.js';
import { cudaMemory } from './memory.js';
import { CudaOptimizer } from './optimizer.js';
import * as parameters from './parameters.js';
import { Products } from './products.js';
import { CudaRecurrent, recurrentKernels } from './recurrent.js';
import type { Runtime } from './runtime.js';
import { Context, Parameter, Tensor } from './tensors.js';

const OPTIONAL_KERNELS = [
  ['experts', expertKernels, checkExperts],
  ['recurrent', recurrentKernels, checkRecurrent],
  ['deltaRule', deltaRuleKernels, checkDeltaRule],
] as const;

/** The device interface on the kernels of native/cuda/, and cuBLASLt. */
export class CudaDevice implements Types.Device {
  readonly description: string;
  readonly batchInvariant = true;
  readonly memory: Memory;
  readonly products: Products;
  readonly deltaRule: CudaDeltaRule;
  readonly optimizer: CudaOptimizer;
  readonly recurrent: CudaRecurrent;
  readonly experts: CudaExperts;
  private readonly context: Context;
  private readonly attending: Attention;

  constructor(
    readonly runtime: Runtime,
    private readonly kernels: Kernels,
    readonly format: Format,
  ) {
    const { name, cublasVersion, totalBytes } = runtime.facts;
    this.description = `cuda ${name} cublas ${cublasVersion} ${format}`;
    this.memory = cudaMemory(format, totalBytes);
    this.context = new Context(runtime.gpu, kernels, format);
    this.optimizer = new CudaOptimizer(runtime, this.context);
    this.products = new Products(this.context);
    this.deltaRule = new CudaDeltaRule(this.context);
    this.recurrent = new CudaRecurrent(this.context);
    this.attending = new Attention(this.context);
    this.experts = new CudaExperts(this.context, (layout) => this.attending.standIns.get(layout)?.slots);
  }

  async prepare(shapes: readonly AttentionShape[], needs: readonly Types.Need[] = []): Promise<void> {
    const { runtime, attending, format } = this;
    for (const head of new Set(shapes.map(({ headSize }) => paddedHead(headSize)))) {
      const kernels = await runtime.load(attentionKernels(format, head), (unchecked) => {
        const trial = new CudaDevice(runtime, this.kernels, format);
        trial.attending.kernels.set(head, unchecked);
        return checkAttention(trial, head);
      });
      attending.kernels.set(head, kernels);
    }
    for (const [need, setOf, check] of OPTIONAL_KERNELS) {
      if (!needs.includes(need)) continue;
      this[need].kernels = await runtime.load(setOf(format), (unchecked) => {
        const trial = new CudaDevice(runtime, this.kernels, format);
        trial[need].kernels = unchecked;
        return check(trial);
      });
    }
  }

  pass<T>(work: () => Promise<T>): Promise<T> {
    return this.runtime.gpu.passes.run(work);
  }

  createParameter(rows: number, columns: number, storage: Types.Storage): Parameter {
    return parameters.createParameter(this.context, rows, columns, storage, this.optimizer.valueSeat);
  }

  makeTrainable(parameter: Parameter, bits?: MomentBits): void {
    this.optimizer.makeTrainable(parameter, bits);
  }

  write(parameter: Parameter, slot: Slot, fill: (values: Float32Array) => void): void {
    if (isMoment(slot)) this.optimizer.write(parameter, slot, fill);
    else parameters.write(this.context, parameter, slot, fill);
  }

  writeRows(parameter: Parameter, first: number, count: number, fill: (values: Float32Array) => void): void {
    parameters.writeRows(this.context, parameter, first, count, fill);
  }

  read(parameter: Parameter, slot: Slot): Promise<Float32Array> {
    return isMoment(slot) ? this.optimizer.read(parameter, slot) : parameters.read(this.context, parameter, slot);
  }

  blend(target: Parameter, source: Parameter, share: number): void {
    this.optimizer.blend(target, source, share);
  }

  createCache(shape: AttentionShape, pageCount: number, from?: Cache): Cache {
    return this.attending.createCache(shape, pageCount, from);
  }

  release(...held: (Tensor | Parameter | Cache | Attended | Head)[]): void {
    this.context.release(...held);
    for (const item of held) this.experts.forget(item);
    if (held.some((item) => item instanceof Parameter)) this.attending.dropForest();
  }

  private gather(table: Pointer, { rows, columns }: Tensor | Parameter, indices: Int32Array): Tensor {
    const { context } = this;
    if (indices.some((index) => index < 0 || index >= rows)) throw new Error('an index is outside its table');
    const y = context.tensor(indices.length, columns);
    const launch = (list: Pointer): void => this.kernels.overMatrix('gatherRows', y.rows, columns, table, list, y);
    if (context.standIns.has(indices)) launch(context.standIns.get(indices)!);
    else context.withIntegers([indices], launch);
    return y;
  }

  embed(table: Parameter, ids: Int32Array): Tensor {
    return this.gather(table.working, table, ids);
  }

  embedBackward({ slots }: Parameter, ids: Int32Array, dy: Tensor): void {
    if (slots.gradient) layers.scatterRows(this.context, 'addRowsToGradient', slots.gradient, ids, dy);
  }

  zeros(rows: number, columns: number): Tensor {
    const y = this.context.tensor(rows, columns);
    this.runtime.gpu.clear(y.allocations()[0]!);
    return y;
  }

  upload(rows: number, columns: number, values: Float32Array): Tensor {
    const { gpu } = this.runtime;
    const [y, wide] = [this.context.tensor(rows, columns), gpu.upload(values)];
    this.kernels.overMatrix('narrow', rows, columns, wide, y);
    gpu.free(wide);
    return y;
  }

  download(x: Tensor): Promise<Float32Array> {
    if (x.format === 'float32') return this.runtime.gpu.read(x, new Float32Array(x.rows * x.columns));
    const wide = this.context.tensor(x.rows, x.columns, 'float32');
    this.kernels.overMatrix('widen', x.rows, x.columns, x, wide);
    const values = this.download(wide);
    this.release(wide);
    return values;
  }

  reshape(x: Tensor, columns: number): Tensor {
    return new Tensor((x.rows * x.columns) / columns, columns, x.format, x.allocations()[0]!);
  }

  gatherRows(x: Tensor, indices: Int32Array): Tensor {
    return this.gather(x, x, indices);
  }

  addRows(target: Tensor, indices: Int32Array, rows: Tensor): Tensor {
    layers.scatterRows(this.context, 'addRows', target, indices, rows);
    return target;
  }

  sliceColumns(x: Tensor, first: number, count: number, scale: number): Tensor {
    const y = this.context.tensor(x.rows, count);
    this.kernels.overMatrix('combine', x.rows, count, x, x.columns, first, y, count, 0, scale, false);
    return y;
  }

  addColumns(target: Tensor, first: number, part: Tensor, scale: number): Tensor {
    const { rows, columns } = part;
    this.kernels.overMatrix('combine', rows, columns, part, columns, 0, target, target.columns, first, scale, true);
    return target;
  }

  linear(x: Tensor, weight: Parameter, options: Parameters<typeof linear>[4] = {}): Tensor {
    return linear(this.context, this.products, x, weight, options);
  }

  linearBackward(x: Tensor, weight: Parameter, dy: Tensor): Tensor {
    return linearBackward(this.context, this.products, x, weight, dy);
  }

  addBias(x: Tensor, bias: Parameter): Tensor {
    return addBias(this.context, x, bias.working);
  }

  biasBackward({ slots }: Parameter, dy: Tensor): void {
    if (slots.gradient) layers.sumRows(this.context, dy, slots.gradient);
  }

  norm(x: Tensor, gain: Parameter, norm: Norm): Tensor {
    return layers.norm(this.context, x, gain, layers.wholeRows(x, norm));
  }

  normBackward(x: Tensor, gain: Parameter, norm: Norm, dy: Tensor, carried?: Tensor): Tensor {
    return layers.normBackward(this.context, x, gain, layers.wholeRows(x, norm), dy, carried);
  }

  normHeads(qkv: Tensor, gain: Parameter, norm: Types.HeadNorm): Tensor {
    return layers.norm(this.context, qkv, gain, layers.eachHead(norm));
  }

  normHeadsBackward(qkv: Tensor, gain: Parameter, norm: Types.HeadNorm, dy: Tensor): Tensor {
    return layers.normBackward(this.context, qkv, gain, layers.eachHead(norm), dy);
  }

  /** `active` counts the columns of the activation's result. */
  private activate(kernel: string, inputs: Tensor[], columns: number, active: number, ...settings: boolean[]): Tensor {
    const y = this.context.tensor(inputs[0]!.rows, columns);
    this.kernels.overMatrix(kernel, y.rows, active, ...inputs, y, ...settings);
    return y;
  }

  gelu(x: Tensor): Tensor {
    return this.activate('gelu', [x], x.columns, x.columns);
  }

  geluBackward(x: Tensor, dy: Tensor): Tensor {
    return this.activate('geluBackward', [x, dy], x.columns, dy.columns);
  }

  gate(x: Tensor, activation?: Types.GateActivation): Tensor {
    return this.activate('gate', [x], x.columns / 2, x.columns / 2, activation === 'gelu');
  }

  gateBackward(x: Tensor, dy: Tensor, activation?: Types.GateActivation): Tensor {
    return this.activate('gateBackward', [x, dy], x.columns, dy.columns, activation === 'gelu');
  }

  attention(qkv: Tensor, shape: AttentionShape, layout: ForestLayout, cache?: Cache): Attended {
    return this.attending.forward(qkv, shape, layout, cache);
  }

  attentionBackward(attended: Attended, dy: Tensor): Tensor {
    return this.attending.backward(attended, dy);
  }

  head(x: Tensor, weight: Parameter, softmax: Types.Softmax, adapter?: Types.HeadAdapter): Head {
    return new Head(this.context, this.products, x, weight, softmax, adapter);
  }

  createDecoder(plan: Types.DecoderPlan): Decoder {
    return new Decoder(this.context, this.attending, plan);
  }

  zeroGradients(held: readonly Parameter[]): void {
    this.optimizer.zeroGradients(held);
  }

  gradientNorm(held: readonly Parameter[]): Promise<number> {
    return this.optimizer.gradientNorm(held);
  }

  adamw(held: readonly Parameter[], step: Types.AdamStep): void {
    this.optimizer.adamw(held, step);
  }
}
