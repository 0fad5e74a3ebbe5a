// Gradients and moments, and the optimizer over any number of parameters.
import { addon } from '../native.js';
import { ALONE, cutsOf, decoded, encoded, MOMENTS, momentWords, partOf } from '../optimizer.js';
import type { Moment, MomentBits, Optimizer, Peers, Seat } from '../optimizer.js';
import type { AdamStep } from '../types.js';
import { offset } from './gpu.js';
import type { Allocation, Pointer } from './gpu.js';
import { openRoute } from './nccl.js';
import type { Nccl } from './nccl.js';
import { read } from './parameters.js';
import type { Runtime } from './runtime.js';
import { BYTES, sizeOf, slotOf } from './tensors.js';
import type { Context, Parameter } from './tensors.js';

// kSpan in native/cuda/optimizer.cu.
const SPAN = 16384;

/** The processor's kernels hold the same codes. */
const hostKernels = () => addon().instructionSets[0]!.float32;

const hasWholeValue = (parameter: Parameter): boolean =>
  slotOf(parameter, 'value').bytes === sizeOf(parameter) * BYTES.float32;

export class CudaOptimizer implements Optimizer {
  peers?: Peers;
  readonly dividesValues: boolean;
  sumGradients?: (parameters: readonly Parameter[]) => void;
  private nccl?: Nccl;
  private readonly coded = new WeakSet<Parameter>();

  constructor(
    private readonly runtime: Runtime,
    private readonly context: Context,
  ) {
    // In float32, they are the working copy.
    this.dividesValues = context.format !== 'float32';
  }

  private get seat(): Seat {
    return this.peers ?? ALONE;
  }

  /** The ranks among which a projection's float32 weights are divided. */
  get valueSeat(): Seat {
    return this.dividesValues ? this.seat : ALONE;
  }

  connect(): string {
    const { description, nccl } = openRoute(this.runtime, this.peers!);
    this.nccl = nccl;
    this.sumGradients = nccl && ((parameters) => nccl.sum(parameters.map((one) => slotOf(one, 'gradient'))));
    return description;
  }

  makeTrainable(parameter: Parameter, bits: MomentBits = 32): void {
    const [{ gpu }, { slots }] = [this.context, parameter];
    const zeros = (words: number): Allocation => gpu.clear(gpu.allocateLasting(words * BYTES.float32));
    if (bits === 8) this.coded.add(parameter);
    slots.gradient ??= zeros(sizeOf(parameter));
    for (const slot of MOMENTS) slots[slot] ??= zeros(momentWords(partOf(parameter, this.seat).count, bits));
  }

  async read(parameter: Parameter, moment: Moment): Promise<Float32Array> {
    const words = await read(this.context, parameter, moment);
    const { count } = partOf(parameter, this.seat);
    return this.coded.has(parameter) ? decoded(hostKernels(), moment, count, words) : words;
  }

  write(parameter: Parameter, moment: Moment, fill: (values: Float32Array) => void): void {
    const values = new Float32Array(partOf(parameter, this.seat).count);
    fill(values);
    const words = this.coded.has(parameter) ? encoded(hostKernels(), moment, values) : values;
    this.context.gpu.upload(words, slotOf(parameter, moment));
  }

  zeroGradients(parameters: readonly Parameter[]): void {
    for (const { slots } of parameters) if (slots.gradient) this.context.gpu.clear(slots.gradient);
  }

  /** Lays out `Trained` of native/cuda/optimizer.cu in the scratch, so that a step cannot fail half done. Returns the blocks. */
  private tableOf(parameters: readonly Parameter[], seat: Seat): number {
    const { gpu, format } = this.context;
    let blocks = 0;
    const fields = parameters.flatMap((parameter) => {
      const { first, count } = partOf(parameter, seat);
      const pointers: Pointer[] = [
        offset(slotOf(parameter, 'value'), hasWholeValue(parameter) ? first * BYTES.float32 : 0),
        offset(slotOf(parameter, 'gradient'), first * BYTES.float32),
        ...MOMENTS.map((slot) => slotOf(parameter, slot)),
        offset(parameter.working, first * BYTES[format]),
      ];
      const firstBlock = blocks;
      blocks += Math.ceil(count / SPAN);
      return [...pointers.map(({ address }) => address), count, firstBlock, Number(this.coded.has(parameter))];
    });
    if (8 * fields.length + 4 * blocks > gpu.scratch.bytes) throw new Error('too many weights for one step');
    gpu.upload(BigUint64Array.from(fields, BigInt), gpu.scratch);
    return blocks;
  }

  /** Every rank has the whole gradient. */
  async gradientNorm(parameters: readonly Parameter[]): Promise<number> {
    const [blocks, { gpu, kernels }] = [this.tableOf(parameters, ALONE), this.context];
    const sums = offset(gpu.scratch, gpu.scratch.bytes - 4 * blocks);
    kernels.launch('sumSquares', blocks, gpu.scratch, parameters.length, sums);
    return Math.sqrt((await gpu.read(sums, new Float32Array(blocks))).reduce((a, b) => a + b, 0));
  }

  adamw(parameters: readonly Parameter[], step: AdamStep): void {
    const [{ gpu, kernels }, { seat }] = [this.context, this];
    // Rounded as on the processor, whose kernel takes them as float32.
    const [beta1, beta2] = [Math.fround(step.beta1), Math.fround(step.beta2)];
    const [rate, correction] = [step.lr / (1 - beta1 ** step.step), 1 / Math.sqrt(1 - beta2 ** step.step)];
    const settings = [rate, correction, step.lr * step.weightDecay, beta1, beta2, step.epsilon, step.gradientScale];
    kernels.launch('adamw', this.tableOf(parameters, seat), gpu.scratch, parameters.length, ...settings);
    // The kernel zeroes only this rank's part.
    if (seat.ranks > 1) this.zeroGradients(parameters);
    this.gather(parameters);
  }

  blend(target: Parameter, source: Parameter, share: number): void {
    const [{ kernels, format }, isWhole] = [this.context, hasWholeValue(target)];
    const { first, count } = partOf(target, isWhole ? ALONE : this.seat);
    const working = offset(target.working, first * BYTES[format]);
    kernels.overMatrix('blend', 1, count, slotOf(target, 'value'), working, slotOf(source, 'value'), share);
    if (!isWhole) this.gather([target]);
  }

  /** Brings in what the other ranks have changed: in float32 where that is held whole, or else as the working copy. */
  private gather(parameters: readonly Parameter[]): void {
    const [{ gpu, kernels }, { rank, ranks }] = [this.context, this.seat];
    const divided = parameters.flatMap((parameter) => {
      const [cuts, buffer] = [
        cutsOf(parameter, ranks),
        hasWholeValue(parameter) ? parameter.slots.value! : parameter.working,
      ];
      return cuts ? { parameter, buffer, cuts, size: buffer.bytes / sizeOf(parameter) } : [];
    });
    if (divided.length > 0) this.nccl?.gather(divided);
    for (const { parameter, buffer, cuts, size } of divided) {
      const { rows, columns, working } = parameter;
      if (!this.nccl) {
        const values = new (size === BYTES.float32 ? Float32Array : Uint16Array)(rows * columns);
        const own = values.subarray(cuts[rank], cuts[rank + 1]);
        gpu.addon.readNow(own, buffer.address + own.byteOffset);
        this.peers!.host.gather(values, cuts);
        gpu.upload(values, buffer);
      }
      if (buffer !== working) kernels.overMatrix('narrow', rows, columns, buffer, working);
    }
  }
}
