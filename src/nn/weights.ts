// A list of parameters, held on a device.
import type { Device, Parameter, Slot, Storage } from '../device/types.js';
import { breathe } from '../util/breathe.js';
import { piecesOf, sizeOf, transpose } from './parameters.js';
import type { ParameterSpec, TensorReader, TensorSpec } from './parameters.js';

/**
 * `fixed` weights give exactly the results of `trained` ones, without the float32 copy of their projections. Those
 * `under-adapter` hold their tables that way too, which is exact for a bfloat16 model on a bfloat16 processor.
 */
export type Role = 'trained' | 'fixed' | 'under-adapter';

export function storageOf({ use, quantizable }: ParameterSpec, role: Role, quantize?: 'nf4'): Storage {
  if (quantize && quantizable) return quantize;
  if (use === 'vector') return 'plain';
  if (role === 'under-adapter' || (role === 'fixed' && use === 'projection')) return 'frozen';
  return use === 'table' ? 'plain' : 'projection';
}

export interface NamedTensor extends TensorSpec {
  values: Float32Array;
}

function split({ tensors }: ParameterSpec, values: Float32Array): NamedTensor[] {
  let end = 0;
  return tensors.map((tensor) => ({ ...tensor, values: values.subarray(end, (end += sizeOf(tensor))) }));
}

export class Weights {
  private readonly parameters = new Map<ParameterSpec, Parameter>();

  /** `held` are their parameters, where they exist already. */
  constructor(
    private readonly device: Device,
    readonly specs: readonly ParameterSpec[],
    readonly role: Role,
    held?: readonly Parameter[],
    quantize?: 'nf4',
  ) {
    const create = (spec: ParameterSpec): Parameter =>
      device.createParameter(spec.rows, spec.columns, storageOf(spec, role, quantize));
    try {
      specs.forEach((spec, at) => this.parameters.set(spec, held?.[at] ?? create(spec)));
    } catch (error) {
      this.dispose();
      throw error;
    }
  }

  of(spec: ParameterSpec): Parameter {
    return this.parameters.get(spec)!;
  }

  /** In the order of the specs. */
  all(): Parameter[] {
    return [...this.parameters.values()];
  }

  /** The gains and biases. A convolution's filter is held as they are, but has several rows. */
  vectors(): Parameter[] {
    return this.specs.filter(({ use, rows }) => use === 'vector' && rows === 1).map((spec) => this.of(spec));
  }

  /** As Hugging Face stores them, read from the device one at a time. Valid until the weights next change. */
  async *tensors(slot: Slot): AsyncGenerator<NamedTensor> {
    for (const [spec, parameter] of this.parameters) {
      const held = await this.device.read(parameter, slot);
      const values = spec.transposed ? new Float32Array(held.length) : held;
      if (spec.transposed) transpose(held, spec.rows, spec.columns, values);
      yield* split(spec, values);
    }
  }

  private loadWhole(spec: ParameterSpec, slot: Slot, read: TensorReader): void {
    this.device.write(this.of(spec), slot, (held) => {
      const values = spec.transposed ? new Float32Array(held.length) : held;
      for (const tensor of split(spec, values)) read(tensor, tensor.values);
      if (spec.transposed) transpose(values, spec.columns, spec.rows, held);
    });
  }

  load(slot: Slot, read: TensorReader): void {
    for (const spec of this.specs) this.loadWhole(spec, slot, read);
  }

  /** Loads the values with little memory besides their own. 4-bit weights are so rounded tensor by tensor. */
  async loadInPieces(read: TensorReader, signal?: AbortSignal): Promise<void> {
    const { device } = this;
    for (const [spec, parameter] of this.parameters) {
      if (!device.writeRows || spec.transposed || spec.use === 'vector') {
        this.loadWhole(spec, 'value', read);
        continue;
      }
      let first = 0;
      for (const piece of spec.tensors.flatMap(piecesOf)) {
        const count = sizeOf(piece) / spec.columns;
        device.writeRows(parameter, first, count, (values) => read(piece, values));
        first += count;
        await breathe(signal);
      }
    }
  }

  dispose(): void {
    this.device.release(...this.parameters.values());
  }
}
