import type { Kernels } from '../native.js';
import { GATINGS } from '../recurrent.js';
import type { Columns, Filter, Gating, Recurrent } from '../recurrent.js';
import type { ForestLayout } from '../types.js';
import type { Arena } from './arena.js';
import type { Gate, Plan, Range } from './recurrent-kernels.js';
import { emptyIn } from './tensors.js';
import type { Parameter, Tensor } from './tensors.js';

const rangeOf = ({ of, first }: Columns): Range => [of.columns, first, (of as Tensor).data];

function planOf(x: Columns, { weight }: Filter<Parameter>, { spans }: ForestLayout): Plan {
  return [x.of.rows, x.count, weight.rows, spans, ...rangeOf(x), weight.slots.value!];
}

function gateOf(value: Columns, gate: Columns, gating: Gating): Gate {
  return [value.of.rows, value.count, ...rangeOf(value), ...rangeOf(gate), GATINGS.indexOf(gating)];
}

export class CpuRecurrent implements Recurrent {
  constructor(
    private readonly kernels: Kernels,
    private readonly arena: Arena,
  ) {}

  createStates(count: number, size: number, from?: Tensor): Tensor {
    const states = emptyIn(this.arena, count, size);
    if (from) {
      states.data.set(from.data);
      this.arena.giveBack(from.data);
    }
    return states;
  }

  /** With `dy`, it gives the gradient before the SiLU. */
  convolve(x: Columns, filter: Filter<Parameter>, layout: ForestLayout, states?: Tensor, dy?: Tensor): Tensor {
    const y = emptyIn(this.arena, x.of.rows, x.count);
    const after = [filter.bias?.slots.value, Number(filter.silu), dy?.data] as const;
    this.kernels.convolve(states?.rows ?? 0, ...planOf(x, filter, layout), ...after, states?.data, y.data);
    return y;
  }

  convolveBackward(x: Columns, filter: Filter<Parameter>, layout: ForestLayout, dy: Tensor, dx: Columns): void {
    const dSums = filter.silu ? this.convolve(x, filter, layout, undefined, dy) : dy;
    const dBias = filter.bias?.slots.gradient;
    if (dBias) this.kernels.sumRows(dy.rows, dy.columns, dSums.data, dBias);
    this.kernels.convolveBackward(
      ...planOf(x, filter, layout),
      dSums.data,
      ...rangeOf(dx),
      filter.weight.slots.gradient,
    );
    if (filter.silu) this.arena.giveBack(dSums.data);
  }

  multiply(value: Columns, gate: Columns, gating: Gating): Tensor {
    const y = emptyIn(this.arena, value.of.rows, value.count);
    this.kernels.multiplyGated(...gateOf(value, gate, gating), y.data);
    return y;
  }

  multiplyBackward(value: Columns, gate: Columns, gating: Gating, dy: Tensor, dValue: Columns, dGate: Columns): void {
    this.kernels.multiplyGatedBackward(...gateOf(value, gate, gating), dy.data, ...rangeOf(dValue), ...rangeOf(dGate));
  }
}
