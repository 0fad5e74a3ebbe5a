// LoRA on the language head. A device keeps its logits to itself, so it is handed the adapter's two halves.
import type { Device, Parameter, Tensor } from './types.js';

/** The logits gain `narrow(x)` times the transpose of `weight`. */
export interface HeadAdapter {
  weight: Parameter;
  narrow(x: Tensor): Tensor;
  /** Consumes `dx`, and adds the adapter's share to it. */
  backward(x: Tensor, dLogits: Tensor, dx: Tensor): Tensor;
}

/** For scale * B A x. The scale goes on the narrow side, so the logits are never copied. */
export function headAdapterOf(device: Device, a: Parameter, b: Parameter, scale: number): HeadAdapter {
  const scaled = (x: Tensor): Tensor => {
    const y = device.sliceColumns(x, 0, x.columns, scale);
    device.release(x);
    return y;
  };
  const narrow = (x: Tensor): Tensor => scaled(device.linear(x, a));
  return {
    weight: b,
    narrow,
    backward(x, dLogits, dx) {
      const narrowed = narrow(x);
      const dNarrow = scaled(device.linearBackward(narrowed, b, dLogits));
      const share = device.linearBackward(x, a, dNarrow);
      const sum = device.addColumns(dx, 0, share, 1);
      device.release(narrowed, dNarrow, share);
      return sum;
    },
  };
}
