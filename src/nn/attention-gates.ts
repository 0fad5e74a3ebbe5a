import { qkvWidth } from '../device/memory.js';
import type { HeadCounts } from '../device/memory.js';
import { columnsOf } from '../device/recurrent.js';
import type { Device, Tensor } from '../device/types.js';
import type { OutletPass } from './outlet.js';

export const GATE_NEEDS = { recurrent: 'gated attention' };

/** One pass of gated attention, from the tensor that its heads come from to the outlet that takes their result. */
export interface GatedPass {
  qkv: Tensor;
  out: OutletPass;
  /** After `out.backward`: the gradient of the projection's output. Consumes `dQkv`. */
  join: (dQkv: Tensor) => Tensor;
}

/** Consumes `wide`, in which each query head is followed by its gates. A head's result is multiplied by their sigmoid. */
export function openGates(device: Device, shape: HeadCounts, wide: Tensor, out: OutletPass): GatedPass {
  const [recurrent, { rows }, { headSize }] = [device.recurrent!, wide, shape];
  const queries = shape.heads * headSize;
  /** Adds columns of `x` to `target`, from `first` on. */
  const add = (target: Tensor, first: number, x: Tensor, from: number, count: number): Tensor => {
    const part = device.reshape!(device.sliceColumns(x, from, count, 1), (x.rows * count) / target.rows);
    const sum = device.addColumns(target, first, part, 1);
    device.release(part);
    return sum;
  };
  const keysAndValues = qkvWidth(shape) - queries;
  // A row for each head: its query, then its gates.
  const pairs = device.reshape!(device.sliceColumns(wide, 0, 2 * queries, 1), 2 * headSize);
  let qkv = add(device.zeros(rows, qkvWidth(shape)), 0, pairs, 0, headSize);
  qkv = add(qkv, queries, wide, 2 * queries, keysAndValues);
  device.release(wide);

  const heads = (x: Tensor) => columnsOf(device.reshape!(x, headSize));
  const gates = columnsOf(pairs, headSize);
  const withGated = (result: Tensor, use: (gated: Tensor) => Tensor): Tensor => {
    const gated = device.reshape!(recurrent.multiply(heads(result), gates, 'sigmoid'), queries);
    const y = use(gated);
    device.release(gated);
    return y;
  };
  let dPairs: Tensor;
  return {
    qkv,
    out: {
      output: (result, x) => withGated(result, (gated) => out.output(gated, x)),
      backward(result, dy) {
        const [dGated, dResult] = [withGated(result, (gated) => out.backward(gated, dy)), device.zeros(rows, queries)];
        dPairs = device.zeros(pairs.rows, pairs.columns);
        recurrent.multiplyBackward(heads(result), gates, 'sigmoid', heads(dGated).of, heads(dResult), {
          ...gates,
          of: dPairs,
        });
        device.release(dGated);
        return dResult;
      },
      release() {
        device.release(pairs);
        out.release();
      },
    },
    join(dQkv) {
      dPairs = add(dPairs, 0, dQkv, 0, queries);
      let dWide = device.addColumns(device.zeros(rows, wide.columns), 0, device.reshape!(dPairs, 2 * queries), 1);
      dWide = add(dWide, 2 * queries, dQkv, queries, keysAndValues);
      device.release(dPairs, dQkv);
      return dWide;
    },
  };
}
