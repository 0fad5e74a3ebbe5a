import type { Memory } from '../device/memory.js';
import { columnsOf } from '../device/recurrent.js';
import type { Columns, Filter } from '../device/recurrent.js';
import type { ForestLayout, Tensor } from '../device/types.js';
import type { Activations, Block, TokenCost } from './block.js';
import type { Linear, NormedLinear } from './linear.js';
import { vectorSpec } from './parameters.js';
import type { ParameterSpec } from './parameters.js';
import { consume } from './runtime.js';
import type { Runtime } from './runtime.js';
import { States } from './states.js';

export interface ConvolutionSpec {
  channels: number;
  /** The tokens that it sees, its own among them: at least 2. */
  taps: number;
  biased: boolean;
  silu: boolean;
}

/** A causal convolution of each channel by itself, as a Conv1d module stores it. */
export class Convolution {
  readonly parameters: ParameterSpec[];
  /** The floats that it carries along a branch. */
  readonly stateSize: number;

  constructor(
    module: string,
    readonly spec: ConvolutionSpec,
  ) {
    const { channels, taps, biased } = spec;
    const tensors = [{ name: `${module}.weight`, shape: [channels, 1, taps] }];
    this.parameters = [{ rows: taps, columns: channels, use: 'vector', tensors, transposed: true }];
    if (biased) this.parameters.push(vectorSpec([[`${module}.bias`, channels]]));
    this.stateSize = (taps - 1) * channels;
  }

  private filter({ weights }: Runtime): Filter {
    const [weight, bias] = this.parameters.map((spec) => weights.of(spec));
    return { weight: weight!, bias, silu: this.spec.silu };
  }

  forward(runtime: Runtime, x: Columns, layout: ForestLayout, states?: Tensor): Tensor {
    return runtime.device.recurrent!.convolve(x, this.filter(runtime), layout, states);
  }

  /** Overwrites `dx`. */
  backward(runtime: Runtime, x: Columns, layout: ForestLayout, dy: Tensor, dx: Columns): void {
    runtime.device.recurrent!.convolveBackward(x, this.filter(runtime), layout, dy, dx);
  }
}

/** A short convolution with a gate on either side: out(c * convolution(b * u)), where `input` gives b, c and u. */
export class GatedConvolution implements Block<States> {
  readonly needs = { recurrent: 'short convolutions' };
  readonly parameters: ParameterSpec[];
  readonly linears: Linear[];
  readonly stateSizes: number[];

  constructor(
    private readonly input: NormedLinear,
    private readonly convolution: Convolution,
    private readonly out: Linear,
  ) {
    this.parameters = [...input.parameters, ...convolution.parameters, ...out.parameters];
    this.linears = [input.linear, out];
    this.stateSizes = [convolution.stateSize];
  }

  cost({ bytesPerActivation }: Memory): TokenCost {
    const { rows, columns } = this.input.linear.weight;
    const kept = bytesPerActivation * (columns + rows + this.convolution.spec.channels);
    return { kept, cached: 0, widest: { activation: rows, cache: 0 } };
  }

  createCache({ device }: Runtime): States {
    return new States(device, this.stateSizes);
  }

  /** The products are cheap, and so are made again in the backward pass. */
  forward(runtime: Runtime, x: Tensor, layout: ForestLayout, cache?: States): Activations {
    const { device } = runtime;
    const { input, convolution, out } = this;
    const [recurrent, { channels }] = [device.recurrent!, convolution.spec];
    const thirds = (of: Tensor) =>
      [0, 1, 2].map((at) => columnsOf(of, at * channels, channels)) as [Columns, Columns, Columns];
    const wide = input.forward(runtime, x);
    const [b, c, u] = thirds(wide);
    const mixed = consume(runtime, recurrent.multiply(u, b, 'identity'), (gated) =>
      convolution.forward(runtime, columnsOf(gated), layout, cache?.tensors[0]),
    );
    const result = (): Tensor => recurrent.multiply(columnsOf(mixed), c, 'identity');
    return {
      output: () => consume(runtime, result(), (y) => out.forward(runtime, y, x)),
      backward(dy) {
        const dResult = consume(runtime, result(), (y) => out.backward(runtime, y, dy));
        const [dWide, dMixed] = [device.zeros(x.rows, wide.columns), device.zeros(x.rows, channels)];
        const [dB, dC, dU] = thirds(dWide);
        recurrent.multiplyBackward(columnsOf(mixed), c, 'identity', dResult, columnsOf(dMixed), dC);
        // dResult is spent, and takes the gradient of b * u.
        const gated = recurrent.multiply(u, b, 'identity');
        convolution.backward(runtime, columnsOf(gated), layout, dMixed, columnsOf(dResult));
        recurrent.multiplyBackward(u, b, 'identity', dResult, dU, dB);
        device.release(gated, dMixed, dResult);
        return input.backward(runtime, x, dWide, dy);
      },
      release: () => device.release(wide, mixed),
    };
  }
}
