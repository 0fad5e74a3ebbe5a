import type { Norm as NormKind, Tensor } from '../device/types.js';
import { vectorSpec } from './parameters.js';
import type { ParameterSpec } from './parameters.js';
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
  ) {
    this.gain = vectorSpec([[`${module}.weight`, width]]);
    this.bias = kind.centred ? vectorSpec([[`${module}.bias`, width]]) : undefined;
    this.parameters = [this.gain, this.bias].filter((spec) => !!spec);
  }

  forward({ device, weights }: Runtime, x: Tensor): Tensor {
    const y = device.norm(x, weights.of(this.gain), this.kind);
    return this.bias ? device.addBias(y, weights.of(this.bias)) : y;
  }

  /** Adds `carried`, the gradient along the residual path, to the result. */
  backward({ device, weights }: Runtime, x: Tensor, dy: Tensor, carried?: Tensor): Tensor {
    if (this.bias) device.biasBackward(weights.of(this.bias), dy);
    return device.normBackward(x, weights.of(this.gain), this.kind, dy, carried);
  }
}
