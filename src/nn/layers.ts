// A norm with its bias, and a projection with its bias and adapters, forward and backward.
import type { Device, Norm, Tensor } from '../device/types.js';
import type { LinearBlocks, NormBlocks } from './blueprint.js';
import type { LoraBlueprint } from './lora.js';
import type { Weights } from './weights.js';

export interface Adapter {
  blueprint: LoraBlueprint;
  weights: Weights;
}

export class Layers {
  constructor(
    private readonly device: Device,
    private readonly kind: Norm,
    private readonly weights: Weights,
    private readonly adapter?: Adapter,
  ) {}

  norm({ gain, bias }: NormBlocks, x: Tensor): Tensor {
    const y = this.device.norm(x, this.weights.of(gain), this.kind);
    return bias ? this.device.addBias(y, this.weights.of(bias)) : y;
  }

  normBackward({ gain, bias }: NormBlocks, x: Tensor, dy: Tensor, carried?: Tensor): Tensor {
    if (bias) this.device.biasBackward(this.weights.of(bias), dy);
    return this.device.normBackward(x, this.weights.of(gain), this.kind, dy, carried);
  }

  linear(linear: LinearBlocks, x: Tensor, residual?: Tensor): Tensor {
    const { device, weights, adapter } = this;
    let y = device.linear(x, weights.of(linear.weight), { bias: linear.bias && weights.of(linear.bias), residual });
    if (!adapter) return y;
    for (const { a, b, first } of adapter.blueprint.pairs.get(linear)!) {
      const narrow = device.linear(x, adapter.weights.of(a));
      const change = device.linear(narrow, adapter.weights.of(b));
      y = device.addColumns(y, first, change, adapter.blueprint.scale);
      device.release(narrow, change);
    }
    return y;
  }

  linearBackward(linear: LinearBlocks, x: Tensor, dy: Tensor): Tensor {
    const { device, weights, adapter } = this;
    if (linear.bias) device.biasBackward(weights.of(linear.bias), dy);
    let dx = device.linearBackward(x, weights.of(linear.weight), dy);
    if (!adapter) return dx;
    for (const { a, b, first } of adapter.blueprint.pairs.get(linear)!) {
      const narrow = device.linear(x, adapter.weights.of(a));
      const dChange = device.sliceColumns(dy, first, b.rows, adapter.blueprint.scale);
      const dNarrow = device.linearBackward(narrow, adapter.weights.of(b), dChange);
      const share = device.linearBackward(x, adapter.weights.of(a), dNarrow);
      dx = device.addColumns(dx, 0, share, 1);
      device.release(narrow, dChange, dNarrow, share);
    }
    return dx;
  }
}
