// Each expert's rows go through the device's own products, which share one expert's work among the threads.
import { checkProduct, checkRoutes } from '../experts.js';
import type * as Types from '../experts.js';
import type { Router } from '../experts.js';
import type { Kernels } from '../native.js';
import { PAGE_TOKENS } from '../types.js';
import type { ForestLayout } from '../types.js';
import type { Parameter, Tensor } from './tensors.js';

/** What it takes from the cpu device, whose products write into `y` and `dx`. */
interface Host {
  empty(rows: number, columns: number): Tensor;
  zeros(rows: number, columns: number): Tensor;
  linear(x: Tensor, weight: Parameter, options: object, y: Tensor): Tensor;
  linearBackward(x: Tensor, weight: Parameter, dy: Tensor, dx: Tensor): Tensor;
  release(x: Tensor): void;
}

/** Turns a token's logits into probabilities: of its chosen experts alone if `normalised`. */
function softmax(logits: Float32Array, choices: Int32Array, { normalised, shared }: Router): void {
  const counted = normalised ? new Float32Array(logits.length).fill(-Infinity) : logits;
  let peak = shared ? 0 : -Infinity;
  for (const expert of choices) counted[expert] = logits[expert]!;
  for (let at = 0; at < logits.length; at++) peak = Math.max(peak, counted[at]!);
  let total = shared ? Math.exp(-peak) : 0;
  for (let at = 0; at < logits.length; at++) total += logits[at] = Math.exp(counted[at]! - peak);
  for (let at = 0; at < logits.length; at++) logits[at]! /= total;
}

class Routing implements Types.Routing {
  /** [token][chosen]: each pair's expert, and its row. */
  readonly choices: Int32Array;
  private readonly places: Int32Array;
  /** By row: its token, and its weight. */
  private readonly sources: Int32Array;
  private readonly weights: Float32Array;
  /** Each expert's first row, and then the end. */
  private readonly starts: Int32Array;

  /** `scores` are the logits at first, and then the probabilities. */
  constructor(
    private readonly device: Host,
    private readonly kernels: Kernels,
    private readonly scores: Tensor,
    private readonly router: Router,
    given?: Int32Array,
  ) {
    const [{ experts, chosen }, { rows: tokens, data }] = [router, scores];
    const choices = (this.choices = new Int32Array(tokens * chosen));
    kernels.topIds(tokens, experts, experts, 1, chosen, data, choices);
    given?.forEach((expert, pair) => expert >= 0 && (choices[pair] = expert));
    for (let token = 0; token < tokens; token++) {
      const own = choices.subarray(token * chosen, (token + 1) * chosen);
      softmax(data.subarray(token * experts, (token + 1) * experts), own, router);
    }

    const starts = (this.starts = new Int32Array(experts + 1));
    for (const expert of choices) starts[expert + 1]!++;
    for (let expert = 0; expert < experts; expert++) starts[expert + 1]! += starts[expert]!;
    const next = starts.slice();
    this.places = choices.map((expert) => next[expert]!++);
    [this.sources, this.weights] = [new Int32Array(choices.length), new Float32Array(choices.length)];
    this.places.forEach((row, pair) => {
      const token = (this.sources[row] = Math.floor(pair / chosen));
      this.weights[row] = data[token * experts + choices[pair]!]!;
    });
  }

  private mix(x: Tensor, indices: Int32Array, count: number, factors?: Float32Array, residual?: Tensor): Tensor {
    const y = this.device.empty(indices.length / count, x.columns);
    this.kernels.mixRows(y.rows, count, x.rows, x.columns, indices, factors, x.data, residual?.data, y.data);
    return y;
  }

  spread(x: Tensor): Tensor {
    return this.mix(x, this.sources, 1);
  }

  collect(pairs: Tensor, residual?: Tensor): Tensor {
    return this.mix(pairs, this.places, this.router.chosen, undefined, residual);
  }

  weigh(pairs: Tensor): Tensor {
    const inOrder = this.sources.map((_, row) => row);
    return this.mix(pairs, inOrder, 1, this.weights);
  }

  backward(weighed: Tensor, dWeighed: Tensor): Tensor {
    const { scores, choices, places } = this;
    const { experts, chosen } = this.router;
    // Each is a weight times its gradient.
    const dots = new Float32Array(places.length);
    this.kernels.dotRows(dots.length, weighed.columns, weighed.data, dWeighed.data, dots);
    const dLogits = this.device.zeros(scores.rows, experts);
    for (let token = 0, first = 0; token < scores.rows; token++, first += experts) {
      let total = 0;
      for (let pair = token * chosen; pair < (token + 1) * chosen; pair++) {
        total += dots[places[pair]!]!;
        dLogits.data[first + choices[pair]!]! += dots[places[pair]!]!;
      }
      for (let at = first; at < first + experts; at++) dLogits.data[at]! -= total * scores.data[at]!;
    }
    return dLogits;
  }

  /** For each expert that has rows. `own` gives a view of those. */
  private eachExpert(visit: (expert: number, own: (pairs: Tensor) => Tensor) => void): void {
    for (let expert = 0; expert < this.router.experts; expert++) {
      const [start, end] = [this.starts[expert]!, this.starts[expert + 1]!];
      if (start === end) continue;
      visit(expert, ({ columns, format, data }) => ({
        ...{ rows: end - start, columns, format },
        data: data.subarray(start * columns, end * columns),
      }));
    }
  }

  linear(x: Tensor, weights: readonly Parameter[]): Tensor {
    checkProduct(this.places.length, this.router.experts, x, weights);
    const y = this.device.empty(x.rows, weights[0]!.rows);
    this.eachExpert((expert, own) => this.device.linear(own(x), weights[expert]!, {}, own(y)));
    return y;
  }

  linearBackward(x: Tensor, weights: readonly Parameter[], dy: Tensor): Tensor {
    checkProduct(this.places.length, this.router.experts, x, weights, dy);
    const dx = this.device.empty(x.rows, x.columns);
    this.eachExpert((expert, own) => this.device.linearBackward(own(x), weights[expert]!, own(dy), own(dx)));
    return dx;
  }

  release(): void {
    this.device.release(this.scores);
  }
}

class RouteCache implements Types.RouteCache {
  private bySlot = new Int32Array();

  constructor(private readonly chosen: number) {}

  reserve(pageCount: number): void {
    const [before, length] = [this.bySlot, pageCount * PAGE_TOKENS * this.chosen];
    if (length > before.length) (this.bySlot = new Int32Array(length)).set(before);
  }

  write({ choices }: Routing, { slots }: ForestLayout): void {
    const { chosen, bySlot } = this;
    slots.forEach((slot, token) => bySlot.set(choices.subarray(token * chosen, (token + 1) * chosen), slot * chosen));
  }

  readChoices(slots: Int32Array): Promise<Int32Array> {
    const { chosen, bySlot } = this;
    const choices = new Int32Array(slots.length * chosen);
    for (let at = 0; at < choices.length; at++)
      choices[at] = bySlot[slots[(at / chosen) | 0]! * chosen + (at % chosen)]!;
    return Promise.resolve(choices);
  }

  release(): void {
    this.bySlot = new Int32Array();
  }
}

export const cpuExperts = (device: Host, kernels: Kernels): Types.Experts => ({
  route(logits: Tensor, router, given) {
    checkRoutes(logits, router, given);
    return new Routing(device, kernels, logits, router, given);
  },
  createCache: ({ chosen }) => new RouteCache(chosen),
});
