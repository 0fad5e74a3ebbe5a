import type { RouteCache, Router, Routing } from '../device/experts.js';
import type { Memory } from '../device/memory.js';
import type { ForestLayout, Parameter, Tensor } from '../device/types.js';
import { range } from '../util/collections.js';
import { UserError } from '../util/errors.js';
import type { Activations, Block, TokenCost } from './block.js';
import { Linear } from './linear.js';
import type { Products } from './linear.js';
import type { Norm } from './norm.js';
import { matrixSpec } from './parameters.js';
import type { ParameterSpec } from './parameters.js';
import { consume } from './runtime.js';
import type { Runtime } from './runtime.js';

export interface ExpertsSpec extends Router {
  /** Between an expert's projections. */
  width: number;
  /** Where its choices begin among a token's, which list those of all the model's blocks in order. */
  firstChoice: number;
}

/** One for each expert. transformers saves them so, but holds them all as one tensor, and some tools save that. */
function expertLinears(module: string, router: Router, fused: string, inputs: number, outputs: Record<string, number>) {
  const { experts, chosen, shared } = router;
  if (shared) return [new Linear(module, { inputs, outputs, biased: false })];
  return range(experts).map((expert) => {
    const linear = new Linear(`${module}.experts.${expert}`, {
      inputs,
      outputs,
      biased: false,
      share: chosen / experts,
    });
    const { rows, tensors } = linear.weight;
    const whole = { name: `${module}.experts.${fused}`, shape: [experts, rows, inputs] };
    linear.modules.forEach(
      ({ first }, at) => (tensors[at]!.fused = { ...whole, first: (expert * rows + first) * inputs }),
    );
    return linear;
  });
}

/** With these, the first expert's projection stands for that of every expert, and so does its adapter. */
function grouped({ weights, adapter }: Runtime, routing: Routing, linears: readonly Linear[]): Products {
  const byExpert = linears.map(({ weight }) => [
    weights.of(weight),
    ...(adapter?.blueprint.pairs.get(weight)?.flatMap(({ a, b }) => [adapter.weights.of(a), adapter.weights.of(b)]) ??
      []),
  ]);
  const allOf = (first: Parameter): Parameter[] => byExpert.map((own) => own[byExpert[0]!.indexOf(first)]!);
  return {
    linear: (x, weight) => routing.linear(x, allOf(weight)),
    linearBackward: (x, weight, dy) => routing.linearBackward(x, allOf(weight), dy),
  };
}

/**
 * A mixture of SwiGLU experts, of which a router chooses a few for each token. A weight is applied before its expert's
 * last projection, where rows are narrowest, so the backward pass has no need of the experts' results.
 */
export class Experts implements Block<RouteCache> {
  readonly needs = { experts: 'a mixture of experts' };
  readonly parameters: ParameterSpec[];
  readonly linears: Linear[];
  readonly choices: number;
  private readonly gate: ParameterSpec;
  private readonly inputs: Linear[];
  private readonly outs: Linear[];

  constructor(
    private readonly module: string,
    private readonly norm: Norm,
    private readonly router: ExpertsSpec,
    /** With the same norm. Its result is added. */
    private readonly shared?: Experts,
  ) {
    const { experts, chosen, width } = router;
    this.choices = chosen;
    this.gate = matrixSpec(`${module}${router.shared ? '_' : '.'}gate.weight`, experts, norm.width, 'projection');
    this.inputs = expertLinears(module, router, 'gate_up_proj', norm.width, { gate_proj: width, up_proj: width });
    this.outs = expertLinears(module, router, 'down_proj', width, { down_proj: norm.width });
    const own = [...this.inputs, ...this.outs];
    // In a model with a shared expert, PEFT's names for projections mean that expert's alone.
    this.linears = shared?.linears ?? own;
    const all = [norm, { parameters: [this.gate] }, ...own, shared].flatMap((part) => part?.parameters ?? []);
    this.parameters = [...new Set(all)];
  }

  /** PEFT fuses each of the two stacks over all the experts, so it takes one whole or not at all. */
  checkAdapted(modules: ReadonlySet<string>): void {
    for (const stack of [this.inputs, this.outs]) {
      const names = stack.flatMap((linear) => linear.modules.map(({ name }) => name));
      const [present, missing] = [true, false].map((wanted) => names.find((name) => modules.has(name) === wanted));
      if (present && missing)
        throw new UserError(
          `LoRA adapts ${present} but not ${missing}. It must take all the experts of ${this.module} alike, and gate_proj together with up_proj.`,
        );
    }
  }

  cost(memory: Memory): TokenCost {
    const { bytesPerActivation } = memory;
    const [{ experts, chosen, width }, outer] = [this.router, this.norm.width];
    // A float32 probability for each expert, and six lists of pairs.
    const routing = 4 * (experts + 6 * chosen);
    return {
      kept: bytesPerActivation * (outer + 2 * chosen * width) + routing + (this.shared?.cost(memory).kept ?? 0),
      // Each pair's input and its gradient, that of its wide row, and an adapter's share of both.
      scratch: bytesPerActivation * 3 * (outer + chosen * (outer + width)),
      cached: 4 * chosen,
      widest: { activation: chosen * Math.max(outer, 2 * width), cache: chosen },
    };
  }

  createCache({ device }: Runtime): RouteCache {
    return device.experts!.createCache(this.router);
  }

  /** [token][chosen], with -1 for a token that routes itself. */
  private givenIn({ choices }: ForestLayout): Int32Array | undefined {
    if (!choices || this.router.shared) return undefined;
    const { chosen, firstChoice } = this.router;
    const given = new Int32Array(choices.length * chosen);
    choices.forEach((own, token) => {
      for (let at = 0; at < chosen; at++) given[token * chosen + at] = own?.[firstChoice + at] ?? -1;
    });
    return given;
  }

  forward(runtime: Runtime, x: Tensor, layout: ForestLayout, cache?: RouteCache): Activations {
    const { device } = runtime;
    const [{ norm, inputs, outs }, gate] = [this, runtime.weights.of(this.gate)];
    const normed = norm.forward(runtime, x);
    const logits = device.linear(normed, gate, { format: 'float32' });
    const routing = device.experts!.route(logits, this.router, this.givenIn(layout));
    cache?.write(routing, layout);
    const [first, last] = [grouped(runtime, routing, inputs), grouped(runtime, routing, outs)];
    const spread = consume(runtime, normed, () => routing.spread(normed));
    const wide = consume(runtime, spread, () => inputs[0]!.forward(runtime, spread, undefined, first));
    const activate = (): Tensor => consume(runtime, device.gate(wide), (active) => routing.weigh(active));
    const shared = this.shared?.forward(runtime, x, layout);
    return {
      output() {
        const results = consume(runtime, activate(), (weighed) => outs[0]!.forward(runtime, weighed, undefined, last));
        const add = (residual: Tensor): Tensor => consume(runtime, results, () => routing.collect(results, residual));
        return shared ? consume(runtime, shared.output(), add) : add(x);
      },
      backward(dy) {
        const weighed = activate();
        const dWeighed = consume(runtime, routing.spread(dy), (own) => outs[0]!.backward(runtime, weighed, own, last));
        const dLogits = consume(runtime, weighed, () => routing.backward(weighed, dWeighed));
        const dActive = consume(runtime, dWeighed, () => routing.weigh(dWeighed));
        const dWide = consume(runtime, dActive, () => device.gateBackward(wide, dActive));
        const input = norm.forward(runtime, x);
        const dPairs = consume(runtime, routing.spread(input), (own) =>
          inputs[0]!.backward(runtime, own, dWide, first),
        );
        const dRouted = device.linearBackward(input, gate, dLogits);
        const dInput = routing.collect(dPairs, dRouted);
        device.release(dWide, dLogits, input, dPairs, dRouted);
        const add = (carried: Tensor): Tensor =>
          consume(runtime, dInput, () => norm.backward(runtime, x, dInput, carried));
        return shared ? consume(runtime, shared.backward(dy), add) : add(dy);
      },
      release() {
        device.release(wide);
        routing.release();
        shared?.release();
      },
    };
  }
}
