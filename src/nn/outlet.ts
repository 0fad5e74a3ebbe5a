import type { Memory } from '../device/memory.js';
import type { Tensor } from '../device/types.js';
import type { Linear } from './linear.js';
import type { Norm } from './norm.js';
import type { ParameterSpec } from './parameters.js';
import { consume } from './runtime.js';
import type { Runtime } from './runtime.js';

/** An outlet within one pass of its block. Both calls take the same `result`, and consume nothing. */
export interface OutletPass {
  /** A new tensor: `x` plus what `result` adds to it. */
  output(result: Tensor, x: Tensor): Tensor;
  /** The gradient of `result`. */
  backward(result: Tensor, dy: Tensor): Tensor;
  release(): void;
}

/** How a block adds to the residual stream: a projection, and in some models then a norm or a multiplier. */
export class Outlet {
  readonly parameters: ParameterSpec[];
  private readonly norm?: Norm;
  private readonly multiplier: number;

  constructor(
    readonly linear: Linear,
    after: Norm | number = 1,
  ) {
    [this.norm, this.multiplier] = typeof after === 'number' ? [undefined, after] : [after, 1];
    this.parameters = [...linear.parameters, ...(this.norm?.parameters ?? [])];
  }

  /** Of one token. */
  keptBytes({ bytesPerActivation }: Memory): number {
    return bytesPerActivation * (this.norm?.width ?? 0);
  }

  open(runtime: Runtime): OutletPass {
    const { device } = runtime;
    const { linear, norm, multiplier } = this;
    if (!norm && multiplier === 1) {
      return {
        output: (result, x) => linear.forward(runtime, result, x),
        backward: (result, dy) => linear.backward(runtime, result, dy),
        release() {},
      };
    }
    const multiplied = (y: Tensor): Tensor => device.sliceColumns(y, 0, y.columns, multiplier);
    // The norm's backward pass needs its input, which costs a product to make again.
    let kept: Tensor | undefined;
    const projected = (result: Tensor): Tensor => (kept ??= linear.forward(runtime, result));
    return {
      output(result, x) {
        const y = norm
          ? norm.forward(runtime, projected(result))
          : consume(runtime, linear.forward(runtime, result), multiplied);
        return device.addColumns(y, 0, x, 1);
      },
      backward(result, dy) {
        const dProjected = norm ? norm.backward(runtime, projected(result), dy) : multiplied(dy);
        return consume(runtime, dProjected, () => linear.backward(runtime, result, dProjected));
      },
      release: () => kept && device.release(kept),
    };
  }
}
