import { DELTA_PARTIALS, DELTA_STATE, planScans } from '../delta-rule.js';
import type { DeltaInputs, DeltaRule, ScanPlan } from '../delta-rule.js';
import type { DeltaArrays, Kernels } from '../native.js';
import { SPAN_FIELDS } from '../recurrent.js';
import type { Arena } from './arena.js';
import { emptyIn } from './tensors.js';
import type { Parameter, Tensor } from './tensors.js';

type Inputs = DeltaInputs<Tensor, Parameter>;

function arraysOf({ shape, qkv, gates, decay }: Inputs, errors?: Tensor, partials?: Float32Array): DeltaArrays {
  const sizes = [qkv.rows, shape.keyHeads, shape.valueHeads, shape.keySize, shape.valueSize] as const;
  return [...sizes, qkv.data, gates.data, decay.slots.value!, errors?.data, partials];
}

export class CpuDeltaRule implements DeltaRule {
  constructor(
    private readonly kernels: Kernels,
    private readonly arena: Arena,
  ) {}

  private scan(arrays: DeltaArrays, { spans, links, launches, scratchFloats }: ScanPlan, y: Tensor, states?: Tensor) {
    const slots = states?.data ?? this.arena.take(scratchFloats);
    for (const launch of launches)
      this.kernels.deltaScan(...arrays, spans.length / SPAN_FIELDS, ...launch, spans, links, slots, y.data);
    if (!states) this.arena.giveBack(slots);
  }

  forward(inputs: Inputs, states?: Tensor): { output: Tensor; errors?: Tensor } {
    const { qkv, shape } = inputs;
    if (states && states.columns !== shape.valueHeads * DELTA_STATE)
      throw new Error('these states are of another size');
    const output = emptyIn(this.arena, qkv.rows, shape.valueHeads * shape.valueSize);
    const errors = states ? undefined : emptyIn(this.arena, output.rows, output.columns);
    this.scan(arraysOf(inputs, errors), planScans(inputs, states ? 'cached' : 'forward'), output, states);
    return { output, errors };
  }

  backward(inputs: Inputs, errors: Tensor, dy: Tensor): { dQkv: Tensor; dGates: Tensor; dDecay: Tensor } {
    const { qkv, gates, shape } = inputs;
    const partials = this.arena.take(qkv.rows * shape.valueHeads * DELTA_PARTIALS);
    const arrays = arraysOf(inputs, errors, partials);
    this.scan(arrays, planScans(inputs, 'backward'), dy);
    const like = ({ rows, columns }: Tensor): Tensor => emptyIn(this.arena, rows, columns);
    const [dQkv, dGates, dDecay] = [like(qkv), like(gates), like(gates)];
    this.kernels.deltaGradients(...arrays, dQkv.data, dGates.data, dDecay.data);
    this.arena.giveBack(partials);
    return { dQkv, dGates, dDecay };
  }
}
