import { DELTA_HEAD, DELTA_PARTIALS, DELTA_STATE, planScans } from '../delta-rule.js';
import type { DeltaInputs, DeltaRule, ScanPlan } from '../delta-rule.js';
import type { Format } from '../types.js';
import { generalKernels } from './compile.js';
import type { KernelSet } from './compile.js';
import type { Pointer } from './gpu.js';
import type { Argument, Kernels } from './kernels.js';
import { BYTES } from './tensors.js';
import type { Context, Parameter, Tensor } from './tensors.js';

type Inputs = DeltaInputs<Tensor, Parameter>;

// kBlockLines in native/cuda/delta-rule.cu.
const BLOCK_LINES = 32;

export const deltaRuleKernels = (format: Format): KernelSet => ({
  ...generalKernels(format),
  files: ['delta-rule.cu'],
});

/** `perToken` have a column for each element of the value heads. */
function argumentsOf({ shape, qkv, gates, decay, layout }: Inputs, ...perToken: Tensor[]): Argument[] {
  const { keyHeads, valueHeads, keySize, valueSize } = shape;
  const fits = (x: Tensor, columns: number): boolean => x.rows === layout.positions.length && x.columns === columns;
  if (valueHeads % keyHeads !== 0 || Math.max(keySize, valueSize) > DELTA_HEAD)
    throw new Error('the delta rule has no kernel for these heads');
  if (
    !fits(qkv, 2 * keyHeads * keySize + valueHeads * valueSize) ||
    !fits(gates, 2 * valueHeads) ||
    decay.columns !== gates.columns ||
    !perToken.every((x) => fits(x, valueHeads * valueSize))
  )
    throw new Error("the delta rule's inputs differ in size");
  return [keyHeads, valueHeads, keySize, valueSize, qkv, gates, decay.slots.value];
}

export class CudaDeltaRule implements DeltaRule {
  /** Present once the device is prepared for a model that needs them. */
  kernels!: Kernels;

  constructor(private readonly context: Context) {}

  private scan({ shape, layout }: Inputs, common: Argument[], plan: ScanPlan, y: Tensor, states?: Tensor): void {
    const { context } = this;
    const blocks = Math.ceil(Math.max(shape.keySize, shape.valueSize) / BLOCK_LINES);
    const scratch = states ? undefined : context.gpu.allocate(BYTES.float32 * plan.scratchFloats);
    const launchAll = (spans: Pointer, links?: Pointer): void => {
      for (const [pass, firstSpan, spanCount, firstHead, headCount] of plan.launches) {
        const rest = [pass, firstSpan, firstHead, headCount, spans, links, states ?? scratch, y];
        this.kernels.launch('deltaScan', spanCount * headCount * blocks, ...common, ...rest);
      }
    };
    // A decoder's spans are on the GPU already. None has a parent, so one launch takes them all, in any order.
    if (context.standIns.has(layout.spans)) launchAll(context.standIns.get(layout.spans)!);
    else context.withIntegers([plan.spans, plan.links], launchAll);
    context.gpu.free(scratch);
  }

  forward(inputs: Inputs, states?: Tensor): { output: Tensor; errors?: Tensor } {
    const { qkv, shape } = inputs;
    if (states && states.columns !== shape.valueHeads * DELTA_STATE)
      throw new Error('these states are of another size');
    const common = argumentsOf(inputs);
    const output = this.context.tensor(qkv.rows, shape.valueHeads * shape.valueSize);
    const errors = states ? undefined : this.context.tensor(output.rows, output.columns, 'float32');
    this.scan(inputs, [...common, errors, undefined], planScans(inputs, states ? 'cached' : 'forward'), output, states);
    return { output, errors };
  }

  backward(inputs: Inputs, errors: Tensor, dy: Tensor): { dQkv: Tensor; dGates: Tensor; dDecay: Tensor } {
    const { context } = this;
    const { qkv, gates, shape } = inputs;
    const common = argumentsOf(inputs, errors, dy);
    const partials = context.gpu.allocate(BYTES.float32 * qkv.rows * shape.valueHeads * DELTA_PARTIALS);
    this.scan(inputs, [...common, errors, partials], planScans(inputs, 'backward'), dy);
    const like = ({ rows, columns }: Tensor): Tensor => context.tensor(rows, columns);
    const [dQkv, dGates, dDecay] = [like(qkv), like(gates), like(gates)];
    this.kernels.launch('deltaGradients', qkv.rows * shape.keyHeads, ...common, errors, partials, dQkv, dGates, dDecay);
    context.gpu.free(partials);
    return { dQkv, dGates, dDecay };
  }
}
