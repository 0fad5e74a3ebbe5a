import type { Memory } from '../device/memory.js';
import type { Tensor } from '../device/types.js';
import type { Activations, Block, TokenCost } from './block.js';
import type { Linear, NormedLinear } from './linear.js';
import type { Outlet } from './outlet.js';
import type { ParameterSpec } from './parameters.js';
import { consume } from './runtime.js';
import type { Runtime } from './runtime.js';

/** The device's operations for each. A gate takes the gates, then the values. */
const ACTIVATIONS = {
  swiglu: ['gate', 'gateBackward', 'silu'],
  geglu: ['gate', 'gateBackward', 'gelu'],
  gelu: ['gelu', 'geluBackward'],
} as const;

/** Two projections with an activation between them, which is cheap and so is run again in the backward pass. */
export class Mlp implements Block {
  readonly parameters: ParameterSpec[];
  readonly linears: Linear[];

  constructor(
    private readonly activation: keyof typeof ACTIVATIONS,
    private readonly input: NormedLinear,
    private readonly out: Outlet,
  ) {
    this.parameters = [...input.parameters, ...out.parameters];
    this.linears = [input.linear, out.linear];
  }

  cost(memory: Memory): TokenCost {
    const { rows, columns } = this.input.linear.weight;
    const kept = memory.bytesPerActivation * (columns + rows) + this.out.keptBytes(memory);
    return { kept, cached: 0, widest: { activation: rows, cache: 0 } };
  }

  forward(runtime: Runtime, x: Tensor): Activations {
    const { device } = runtime;
    const [input, out] = [this.input, this.out.open(runtime)];
    const [activate, activateBackward, kind] = ACTIVATIONS[this.activation];
    const wide = input.forward(runtime, x);
    return {
      output: () => consume(runtime, device[activate](wide, kind), (active) => out.output(active, x)),
      backward(dy) {
        const dActive = consume(runtime, device[activate](wide, kind), (active) => out.backward(active, dy));
        const dWide = consume(runtime, dActive, () => device[activateBackward](wide, dActive, kind));
        return input.backward(runtime, x, dWide, dy);
      },
      release() {
        device.release(wide);
        out.release();
      },
    };
  }
}
