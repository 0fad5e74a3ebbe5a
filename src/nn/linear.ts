import type { Device, Tensor } from '../device/types.js';
import type { Norm } from './norm.js';
import { vectorSpec } from './parameters.js';
import type { ParameterSpec } from './parameters.js';
import { consume } from './runtime.js';
import type { Runtime } from './runtime.js';

export interface LinearSpec {
  inputs: number;
  /** By the name of each Hugging Face module, in the order of the stack. */
  outputs: Record<string, number>;
  biased: boolean;
  /** Its one module stores its weight as [inputs][outputs]. */
  transposed?: boolean;
  /** Of an expert's: the share of the tokens that pass through it, on average. */
  share?: number;
}

/** What multiplies by a projection's weight and by its adapter's, if not the device itself. */
export type Products = Pick<Device, 'linear' | 'linearBackward'>;

/** Projections of one input, with their bias and adapters. They are stacked, so that one product serves them all. */
export class Linear {
  readonly parameters: ParameterSpec[];
  readonly weight: ParameterSpec;
  /** The Hugging Face modules in the stack, and the outputs of each. */
  readonly modules: { name: string; first: number; count: number }[];
  private readonly bias?: ParameterSpec;

  constructor(parent: string, { inputs, outputs, biased, transposed, share }: LinearSpec) {
    let rows = 0;
    this.modules = Object.entries(outputs).map(([name, count]) => {
      rows += count;
      return { name: `${parent}.${name}`, first: rows - count, count };
    });
    const tensors = this.modules.map(({ name, count }) => ({
      name: `${name}.weight`,
      shape: transposed ? [inputs, count] : [count, inputs],
    }));
    this.weight = { rows, columns: inputs, use: 'projection', tensors, transposed, quantizable: true, share };
    this.bias = biased ? vectorSpec(this.modules.map(({ name, count }) => [`${name}.bias`, count])) : undefined;
    this.parameters = [this.weight, this.bias].filter((spec) => !!spec);
  }

  forward({ device, weights, adapter }: Runtime, x: Tensor, residual?: Tensor, products: Products = device): Tensor {
    let y = products.linear(x, weights.of(this.weight), { bias: this.bias && weights.of(this.bias), residual });
    if (!adapter) return y;
    for (const { a, b, first } of adapter.blueprint.pairs.get(this.weight) ?? []) {
      const narrow = products.linear(x, adapter.weights.of(a));
      const change = products.linear(narrow, adapter.weights.of(b));
      y = device.addColumns(y, first, change, adapter.blueprint.scale);
      device.release(narrow, change);
    }
    return y;
  }

  backward({ device, weights, adapter }: Runtime, x: Tensor, dy: Tensor, products: Products = device): Tensor {
    if (this.bias) device.biasBackward(weights.of(this.bias), dy);
    let dx = products.linearBackward(x, weights.of(this.weight), dy);
    if (!adapter) return dx;
    for (const { a, b, first } of adapter.blueprint.pairs.get(this.weight) ?? []) {
      const narrow = products.linear(x, adapter.weights.of(a));
      const dChange = device.sliceColumns(dy, first, b.rows, adapter.blueprint.scale);
      const dNarrow = products.linearBackward(narrow, adapter.weights.of(b), dChange);
      const share = products.linearBackward(x, adapter.weights.of(a), dNarrow);
      dx = device.addColumns(dx, 0, share, 1);
      device.release(narrow, dChange, dNarrow, share);
    }
    return dx;
  }
}

/** How a block reads the residual stream: in most models a norm, then a projection. */
export class NormedLinear {
  readonly parameters: ParameterSpec[];

  constructor(
    readonly norm: Norm | undefined,
    readonly linear: Linear,
  ) {
    this.parameters = [...(norm?.parameters ?? []), ...linear.parameters];
  }

  forward(runtime: Runtime, x: Tensor): Tensor {
    if (!this.norm) return this.linear.forward(runtime, x);
    return consume(runtime, this.norm.forward(runtime, x), (normed) => this.linear.forward(runtime, normed));
  }

  /** Consumes `dy`. Adds `carried`, the gradient along the residual path, to the result. */
  backward(runtime: Runtime, x: Tensor, dy: Tensor, carried: Tensor): Tensor {
    const { norm, linear } = this;
    if (!norm)
      return consume(runtime, dy, () => runtime.device.addColumns(linear.backward(runtime, x, dy), 0, carried, 1));
    const normed = norm.forward(runtime, x);
    const dNormed = linear.backward(runtime, normed, dy);
    runtime.device.release(dy, normed);
    return consume(runtime, dNormed, () => norm.backward(runtime, x, dNormed, carried));
  }
}
