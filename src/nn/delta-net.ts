import { DELTA_SCRATCH, DELTA_STATE } from '../device/delta-rule.js';
import type { DeltaShape } from '../device/delta-rule.js';
import type { Memory } from '../device/memory.js';
import { columnsOf } from '../device/recurrent.js';
import type { ForestLayout, Tensor } from '../device/types.js';
import type { Activations, Block, TokenCost } from './block.js';
import type { Convolution } from './convolution.js';
import type { Linear, NormedLinear } from './linear.js';
import type { Norm } from './norm.js';
import type { ParameterSpec } from './parameters.js';
import { consume } from './runtime.js';
import type { Runtime } from './runtime.js';
import { States } from './states.js';

export interface DeltaNetParts {
  shape: DeltaShape;
  /** Gives the query, key and value heads; then the gates z of the result; then the delta rule's b and a. */
  input: NormedLinear;
  /** Of the queries, keys and values. */
  convolution: Convolution;
  /** As `DeltaInputs.decay`. */
  decay: ParameterSpec;
  /** Of each head of the result. */
  norm: Norm;
  out: Linear;
}

/** Gated DeltaNet: out(silu(z) * norm(delta rule(convolution(qkv), b, a))). */
export class DeltaNet implements Block<States> {
  readonly needs = { deltaRule: 'linear attention', recurrent: 'short convolutions' };
  readonly parameters: ParameterSpec[];
  readonly linears: Linear[];
  readonly stateSizes: number[];

  constructor(private readonly parts: DeltaNetParts) {
    const { shape, input, convolution, decay, norm, out } = parts;
    this.parameters = [...input.parameters, ...convolution.parameters, decay, ...norm.parameters, ...out.parameters];
    this.linears = [input.linear, out];
    this.stateSizes = [convolution.stateSize, shape.valueHeads * DELTA_STATE];
  }

  cost({ bytesPerActivation }: Memory): TokenCost {
    const { shape, input, convolution } = this.parts;
    const { rows, columns } = input.linear.weight;
    const values = shape.valueHeads * shape.valueSize;
    const elements = columns + rows + convolution.spec.channels + 2 * shape.valueHeads + values;
    const kept = bytesPerActivation * elements + Float32Array.BYTES_PER_ELEMENT * values;
    // The gradients of the projection, of the convolution before and after its SiLU, and of the heads.
    const gradients = bytesPerActivation * (rows + 2 * convolution.spec.channels + values);
    const scratch = gradients + Float32Array.BYTES_PER_ELEMENT * shape.valueHeads * DELTA_SCRATCH;
    return { kept, scratch, cached: 0, widest: { activation: rows, cache: 0 } };
  }

  createCache({ device }: Runtime): States {
    return new States(device, this.stateSizes);
  }

  /** The norm and the gating are cheap, and so are run again in the backward pass. */
  forward(runtime: Runtime, x: Tensor, layout: ForestLayout, cache?: States): Activations {
    const { device, weights } = runtime;
    const [recurrent, rule] = [device.recurrent!, device.deltaRule!];
    const { shape, input, convolution, decay, norm, out } = this.parts;
    const [{ channels }, values] = [convolution.spec, shape.valueHeads * shape.valueSize];
    const wide = input.forward(runtime, x);
    const [raw, z] = [columnsOf(wide, 0, channels), columnsOf(wide, channels, values)];
    const qkv = convolution.forward(runtime, raw, layout, cache?.tensors[0]);
    const gates = device.sliceColumns(wide, channels + values, 2 * shape.valueHeads, 1);
    const inputs = { shape, qkv, gates, decay: weights.of(decay), layout };
    const { output, errors } = rule.forward(inputs, cache?.tensors[1]);

    const heads = (joined: Tensor): Tensor => device.reshape!(joined, shape.valueSize);
    const normalise = (): Tensor => device.reshape!(norm.forward(runtime, heads(output)), values);
    const gate = (normed: Tensor): Tensor => recurrent.multiply(columnsOf(normed), z, 'silu');
    return {
      output: () => consume(runtime, consume(runtime, normalise(), gate), (gated) => out.forward(runtime, gated, x)),
      backward(dy) {
        const normed = normalise();
        const dGated = consume(runtime, gate(normed), (gated) => out.backward(runtime, gated, dy));
        const [dWide, dNormed] = [device.zeros(wide.rows, wide.columns), device.zeros(wide.rows, values)];
        recurrent.multiplyBackward(columnsOf(normed), z, 'silu', dGated, columnsOf(dNormed), { ...z, of: dWide });
        const dOutput = device.reshape!(norm.backward(runtime, heads(output), heads(dNormed)), values);
        device.release(normed, dGated, dNormed);

        const { dQkv, dGates, dDecay } = rule.backward(inputs, errors!, dOutput);
        device.biasBackward(inputs.decay, dDecay);
        convolution.backward(runtime, raw, layout, dQkv, { ...raw, of: dWide });
        const whole = device.addColumns(dWide, channels + values, dGates, 1);
        device.release(dOutput, dQkv, dGates, dDecay);
        return input.backward(runtime, x, whole, dy);
      },
      release: () => device.release(wide, qkv, gates, output, ...(errors ? [errors] : [])),
    };
  }
}
