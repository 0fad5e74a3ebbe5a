// The operations of a mixture of experts. A *pair* is a token with one of its chosen experts. Tensors with a row for each
// pair are ordered by expert.
import type { ForestLayout, Parameter, Tensor } from './data.js';

/** So that a byte names one. */
export const MOST_EXPERTS = 256;

export interface Router {
  experts: number;
  /** For each token. */
  chosen: number;
  /** The weights are a softmax over the chosen experts alone, and not over all. */
  normalised: boolean;
  /** Of a lone expert that all tokens share. Its softmax counts a further logit of 0, and so is a sigmoid. */
  shared?: boolean;
}

/** Where a batch's tokens go, and with what weights. No operation consumes its arguments. */
export interface Routing {
  /** From tokens to pairs: each gets its token's row. */
  spread(x: Tensor): Tensor;
  /** From pairs to tokens: each gets the sum of its pairs' rows. It is the backward pass of `spread`, and the reverse. */
  collect(pairs: Tensor, residual?: Tensor): Tensor;
  /** Multiplies each pair's row by its weight. It is its own backward pass. */
  weigh(pairs: Tensor): Tensor;
  /** The gradient of the router's logits, from the result of `weigh` and the gradient of that. */
  backward(weighed: Tensor, dWeighed: Tensor): Tensor;
  /** As the device's own, with a weight for each expert. */
  linear(pairs: Tensor, weights: readonly Parameter[]): Tensor;
  linearBackward(pairs: Tensor, weights: readonly Parameter[], dy: Tensor): Tensor;
  release(): void;
}

/** The experts that tokens went to, by their slots in a forest's pages. */
export interface RouteCache {
  /** It keeps what it holds, even if it throws. */
  reserve(pageCount: number): void;
  write(routing: Routing, layout: ForestLayout): void;
  /** [slot][chosen] */
  readChoices(slots: Int32Array): Promise<Int32Array>;
  release(): void;
}

export interface Experts {
  /**
   * Consumes `logits`, which are float32. A token goes to the experts with the largest, and of equal ones to the first,
   * unless `given`, [token][chosen], names its experts. That holds -1 for any other token.
   */
  route(logits: Tensor, router: Router, given?: Int32Array): Routing;
  /** It begins with no room. */
  createCache(router: Router): RouteCache;
}

export function checkRoutes(logits: Tensor, { experts, chosen }: Router, given?: Int32Array): void {
  if (logits.format !== 'float32' || logits.columns !== experts || experts > MOST_EXPERTS || chosen > experts)
    throw new Error('these logits do not fit the router');
  if (given && (given.length !== logits.rows * chosen || given.some((expert) => expert < -1 || expert >= experts)))
    throw new Error('these routes do not fit the router');
}

/** `x` has a row for each pair, and `dy` too. */
export function checkProduct(pairs: number, experts: number, x: Tensor, weights: readonly Parameter[], dy?: Tensor) {
  const outputs = dy?.columns ?? weights[0]!.rows;
  const fits = weights.length === experts && weights.every((one) => one.rows === outputs && one.columns === x.columns);
  if (!fits || x.rows !== pairs || (dy ?? x).rows !== pairs) throw new Error('these shapes do not fit the experts');
}
