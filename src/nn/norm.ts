import type { Norm as NormKind, Tensor } from '../device/types.js';
import { vectorSpec } from './parameters.js';
import type { ParameterSpec } from './parameters.js';
import { consume } from './runtime.js';
import type { Runtime } from './runtime.js';

/** RMS normalisation; or LayerNorm, which is centred and has a bias. It is cheap to run again, so nothing is kept. */
export class Norm {
  readonly parameters: ParameterSpec[];
  private readonly gain: ParameterSpec;
  private readonly bias?: ParameterSpec;

  constructor(
    module: string,
    readonly width: number,
    private readonly kind: NormKind,
    private readonly multiplier = 1,
  ) {
    this.gain = vectorSpec([[`${module}.weight`, width]]);
    this.bias = kind.centred ? vectorSpec([[`${module}.bias`, width]]) : undefined;
    this.parameters = [this.gain, this.bias].filter((spec) => !!spec);
  }

  forward(runtime: Runtime, x: Tensor): Tensor {
    const { device, weights } = runtime;
    let y = device.norm(x, weights.of(this.gain), this.kind);
    if (this.bias) y = device.addBias(y, weights.of(this.bias));
    return this.multiplier === 1 ? y : consume(runtime, y, () => device.sliceColumns(y, 0, y.columns, this.multiplier));
  }

  /** Adds `carried`, the gradient along the residual path, to the result. */
  backward(runtime: Runtime, x: Tensor, dy: Tensor, carried?: Tensor): Tensor {
    const { device, weights } = runtime;
    const back = (dNormed: Tensor): Tensor => {
      if (this.bias) device.biasBackward(weights.of(this.bias), dNormed);
      return device.normBackward(x, weights.of(this.gain), this.kind, dNormed, carried);
    };
    if (this.multiplier === 1) return back(dy);
    return consume(runtime, device.sliceColumns(dy, 0, dy.columns, this.multiplier), back);
  }
}
