// A projection, forward and backward. Its weight is [outputs][inputs].
import { NF4_BLOCK } from '../nf4.js';
import type { Format } from '../types.js';
import type { Pointer } from './gpu.js';
import type { Products } from './products.js';
import type { Context, Parameter, Tensor } from './tensors.js';

// kFewRows and kProductTile in native/cuda/product.cu. Each block of rows expands the weights anew, so few are worth it.
const NF4_PRODUCT = { rows: 32, columns: 64, mostRows: 128 };

export function addBias({ kernels }: Context, y: Tensor, bias: Pointer): Tensor {
  kernels.overMatrix('combine', y.rows, y.columns, bias, 0, 0, y, y.columns, 0, 1, true);
  return y;
}

/** Runs `use` on the weights in the device's format. Those of 4 bits are expanded for as long as it runs. */
function withExpanded(context: Context, weight: Parameter, use: (values: Pointer) => void): void {
  if (!weight.nf4) return use(weight.working);
  const values = context.tensor(weight.rows, weight.columns);
  context.kernels.overMatrix('expandNf4', weight.rows, weight.columns, weight.working, values);
  use(values);
  context.release(values);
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
  const [{ rows }, wide] = [x, format !== context.format];
  // With both, the library might add them in either order, which a trial could miss.
  const terms = residual ? { added: residual } : { bias: bias?.working };
  if (weight.nf4 && rows <= NF4_PRODUCT.mostRows && depth % NF4_BLOCK === 0) {
    const grid = [Math.ceil(rows / NF4_PRODUCT.rows), Math.ceil(columns / NF4_PRODUCT.columns)];
    context.kernels.launch(
      'productNf4',
      grid,
      x,
      weight.working,
      terms.added,
      terms.bias,
      y,
      wide,
      rows,
      columns,
      depth,
    );
  } else {
    const product = { rows, columns, depth, a: { data: x, stride: depth }, y, yStride: columns, wide, ...terms };
    withExpanded(context, weight, (data) =>
      products.forward({ ...product, b: { data, stride: depth, transposed: true } }),
    );
  }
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
  withExpanded(context, weight, (data) =>
    products.backward({ ...shared, rows: x.rows, depth: outputs, a, b: { data, stride: columns }, y: dx }),
  );
  if (!slots.gradient) return dx;
  products.backward({
    ...{ ...shared, rows: outputs, depth: x.rows, y: slots.gradient, added: slots.gradient, wide: true },
    a: { ...a, transposed: true },
    b: { data: x, stride: columns },
  });
  return dx;
}
