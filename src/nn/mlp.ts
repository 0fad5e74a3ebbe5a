import type { Memory } from '../device/memory.js';
import type { Tensor } from '../device/types.js';
import type { Activations, Block, TokenCost } from './block.js';
import type { Linear, NormedLinear } from './linear.js';
import type { ParameterSpec } from './parameters.js';
import { consume } from './runtime.js';
import type { Runtime } from './runtime.js';

/** The device's operations for each. `swiglu` takes the gates, then the values. */
const ACTIVATIONS = {
  swiglu: ['gate', 'gateBackward'],
  gelu: ['gelu', 'geluBackward'],
} as const;

/** Two projections with an activation between them, which is cheap and so is run again in the backward pass. */
export class Mlp implements Block {
  readonly parameters: ParameterSpec[];
  readonly linears: Linear[];

  constructor(
    private readonly activation: keyof typeof ACTIVATIONS,
    private readonly input: NormedLinear,
    private readonly out: Linear,
  ) {
    this.parameters = [...input.parameters, ...out.parameters];
    this.linears = [input.linear, out];
  }

  cost({ bytesPerActivation }: Memory): TokenCost {
    const { rows, columns } = this.input.linear.weight;
    return { kept: bytesPerActivation * (columns + rows), cached: 0, widest: { activation: rows, cache: 0 } };
  }

  forward(runtime: Runtime, x: Tensor): Activations {
    const { device } = runtime;
    const { input, out } = this;
    const [activate, activateBackward] = ACTIVATIONS[this.activation];
    const wide = input.forward(runtime, x);
    return {
      output: () => consume(runtime, device[activate](wide), (active) => out.forward(runtime, active, x)),
      backward(dy) {
        const dActive = consume(runtime, device[activate](wide), (active) => out.backward(runtime, active, dy));
        const dWide = consume(runtime, dActive, () => device[activateBackward](wide, dActive));
        return input.backward(runtime, x, dWide, dy);
      },
      release: () => device.release(wide),
    };
  }
}
