// A linear map with no bias that a part trains by AdamW, and keeps in its state.
import { Random } from '../../../util/random.js';
import type { KeyPart } from '../../../util/random.js';
import { addScaled, dot } from '../../../util/vectors.js';

const [BETA1, BETA2, EPSILON] = [0.9, 0.999, 1e-8];

export interface SavedHead {
  updates: number;
  /** Base64 of float32: the weights, then Adam's two moments, each [output][input]. */
  numbers: string;
}

export class LinearHead {
  private updates: number;
  private readonly numbers: Float32Array;
  private readonly gradient: Float32Array;

  /** With nothing saved, the weights are uniform within 1 / sqrt(inputs), drawn by `key`. */
  constructor(
    private readonly inputs: number,
    private readonly outputs: number,
    saved: SavedHead | null,
    key: readonly KeyPart[],
  ) {
    const size = inputs * outputs;
    this.updates = saved?.updates ?? 0;
    this.gradient = new Float32Array(size);
    this.numbers = new Float32Array(3 * size);
    if (saved) Buffer.from(this.numbers.buffer).write(saved.numbers, 'base64');
    const random = new Random(...key);
    for (let at = 0; !saved && at < size; at++) this.numbers[at] = (2 * random.uniform() - 1) / Math.sqrt(inputs);
  }

  private row(of: Float32Array, output: number): Float32Array {
    return of.subarray(output * this.inputs, (output + 1) * this.inputs);
  }

  apply(input: Float64Array): Float64Array {
    return new Float64Array(this.outputs).map((_, output) => dot(this.row(this.numbers, output), input));
  }

  /** `slopes` is the loss's gradient in `apply(input)`. */
  accumulate(input: Float64Array, slopes: Float64Array): void {
    slopes.forEach((slope, output) => addScaled(this.row(this.gradient, output), input, slope));
  }

  /** One step on what has accumulated, over `divisor`. */
  step(divisor: number, lr: number, weightDecay: number): SavedHead {
    const { numbers, gradient } = this;
    const size = gradient.length;
    this.updates++;
    const [firstBias, secondBias] = [1 - BETA1 ** this.updates, 1 - BETA2 ** this.updates];
    for (let at = 0; at < size; at++) {
      const slope = gradient[at]! / divisor;
      const first = (numbers[size + at] = BETA1 * numbers[size + at]! + (1 - BETA1) * slope);
      const second = (numbers[2 * size + at] = BETA2 * numbers[2 * size + at]! + (1 - BETA2) * slope ** 2);
      const move = first / firstBias / (Math.sqrt(second / secondBias) + EPSILON);
      numbers[at] = numbers[at]! * (1 - lr * weightDecay) - lr * move;
    }
    gradient.fill(0);
    return { updates: this.updates, numbers: Buffer.from(numbers.buffer).toString('base64') };
  }
}
