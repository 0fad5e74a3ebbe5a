// Gradients and moments on the processor.
import type { Kernels } from '../native.js';
import { ALONE, cutsOf, decoded, encoded, MOMENTS, momentWords, partOf } from '../optimizer.js';
import type { Moment, MomentBits, Optimizer, Peers } from '../optimizer.js';
import type * as Types from '../types.js';
import type { Arena } from './arena.js';
import type { Parameter } from './tensors.js';

export class CpuOptimizer implements Optimizer {
  peers?: Peers;
  /** Backward products read them. */
  readonly dividesValues = false;
  private readonly coded = new WeakSet<Parameter>();

  constructor(
    private readonly arena: Arena,
    private readonly kernels: Kernels,
  ) {}

  private partOf(parameter: Parameter) {
    return partOf(parameter, this.peers ?? ALONE);
  }

  makeTrainable(parameter: Parameter, bits: MomentBits = 32): void {
    const { rows, columns, slots } = parameter;
    if (bits === 8) this.coded.add(parameter);
    slots.gradient ??= this.arena.take(rows * columns).fill(0);
    for (const slot of MOMENTS)
      slots[slot] ??= this.arena.take(momentWords(this.partOf(parameter).count, bits)).fill(0);
  }

  read(parameter: Parameter, moment: Moment): Float32Array {
    const held = parameter.slots[moment]!;
    return this.coded.has(parameter) ? decoded(this.kernels, moment, this.partOf(parameter).count, held) : held;
  }

  write(parameter: Parameter, moment: Moment, fill: (values: Float32Array) => void): void {
    const values = this.read(parameter, moment);
    fill(values);
    if (this.coded.has(parameter)) parameter.slots[moment]!.set(encoded(this.kernels, moment, values));
  }

  gradientNorm(parameters: readonly Parameter[]): number {
    return Math.sqrt(parameters.reduce((total, { slots }) => total + this.kernels.sumOfSquares(slots.gradient!), 0));
  }

  adamw(parameters: readonly Parameter[], adam: Types.AdamStep): void {
    const { lr, beta1, beta2, epsilon, weightDecay, gradientScale, step } = adam;
    const settings = [lr, beta1, beta2, epsilon, weightDecay, gradientScale, step] as const;
    for (const parameter of parameters) {
      const { rows, columns, slots, packed } = parameter;
      const { first, count } = this.partOf(parameter);
      const own = (all: Float32Array): Float32Array => all.subarray(first, first + count);
      const state = [own(slots.value!), own(slots.gradient!), slots.firstMoment!, slots.secondMoment!] as const;
      this.kernels.adamw(count, Number(this.coded.has(parameter)), ...settings, ...state);
      const cuts = this.peers && cutsOf(parameter, this.peers.ranks);
      if (cuts) {
        slots.gradient!.fill(0, 0, first).fill(0, first + count);
        this.peers!.host.gather(slots.value!, cuts);
      }
      if (packed) this.kernels.pack(rows, columns, slots.value!, packed);
    }
  }
}
