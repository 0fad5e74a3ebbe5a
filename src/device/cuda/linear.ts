// A projection, forward and backward. Its weight is [outputs][inputs].
import type { Format } from '../types.js';
import type { Pointer } from './gpu.js';
import type { Products } from './products.js';
import type { Context, Parameter, Tensor } from './tensors.js';

export function addBias({ kernels }: Context, y: Tensor, bias: Pointer): Tensor {
  kernels.overMatrix('combine', y.rows, y.columns, bias, 0, 0, y, y.columns, 0, 1, true);
  return y;
}

export function linear(
  context: Context,
  products: Products,
  x: Tensor,
  weight: Parameter,
  { bias, residual, format = x.format }: { bias?: Parameter; residual?: Tensor; format?: Format },
): Tensor {
  const { rows: columns, columns: depth } = weight;
  const y = context.tensor(x.rows, columns, format);
  products.forward({
    ...{ rows: x.rows, columns, depth, y, yStride: columns, wide: format !== context.format },
    a: { data: x, stride: depth },
    b: { data: weight.working, stride: depth, transposed: true },
    // With both, the library might add them in either order, which a trial could miss.
    ...(residual ? { added: residual } : { bias: bias?.working }),
  });
  return residual && bias ? addBias(context, y, bias.working) : y;
}

/** The rows of dy may be padded past the weight's outputs. */
export function linearBackward(context: Context, products: Products, x: Tensor, weight: Parameter, dy: Tensor): Tensor {
  const { rows: outputs, columns, slots } = weight;
  const dx = context.tensor(x.rows, columns);
  const [a, shared] = [
    { data: dy, stride: dy.columns },
    { columns, yStride: columns },
  ];
  products.backward({
    ...shared,
    rows: x.rows,
    depth: outputs,
    a,
    b: { data: weight.working, stride: columns },
    y: dx,
  });
  if (!slots.gradient) return dx;
  products.backward({
    ...{ ...shared, rows: outputs, depth: x.rows, y: slots.gradient, added: slots.gradient, wide: true },
    a: { ...a, transposed: true },
    b: { data: x, stride: columns },
  });
  return dx;
}
