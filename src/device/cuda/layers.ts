// Norms, and the sums over rows that give gains, biases and embeddings their gradients.
import type { HeadNorm, Norm } from '../types.js';
import { offset } from './gpu.js';
import type { Allocation, Pointer } from './gpu.js';
import { PACK_THREADS, packGrid } from './kernels.js';
import type { Context, Parameter, Tensor } from './tensors.js';

const WARP = 32;
const NORM_ROWS_PER_BLOCK = 4;
const CHUNK_ROWS = 32;

/** A tensor's row is `period` runs. `counts` say how many take the first gain and the second, and `widths` their sizes. */
export interface NormPlan extends Norm {
  widths: [number, number];
  period: number;
  counts: number[];
}

export const wholeRows = ({ columns }: Tensor, norm: Norm): NormPlan => ({
  ...norm,
  widths: [columns, columns],
  period: 1,
  counts: [1],
});

export function eachHead({ heads, kvHeads, querySize, keySize, ...norm }: HeadNorm): NormPlan {
  const widths: NormPlan['widths'] = [querySize, keySize];
  return { ...norm, centred: false, widths, period: heads + 2 * kvHeads, counts: [heads, kvHeads] };
}

function launchNorm(
  { kernels }: Context,
  name: string,
  x: Tensor,
  plan: NormPlan,
  ...pointers: (Pointer | undefined)[]
) {
  const { widths, epsilon, centred, period } = plan;
  const [rows, [first = 0, second = 0]] = [x.rows * period, plan.counts];
  const sizes = [rows, ...widths, epsilon, plan.offset ?? 0, centred, period, first, first + second];
  kernels.launch(name, Math.ceil(rows / NORM_ROWS_PER_BLOCK), x, ...pointers, ...sizes);
}

export function norm(context: Context, x: Tensor, gain: Parameter, plan: NormPlan): Tensor {
  const y = context.tensor(x.rows, x.columns);
  launchNorm(context, 'normalise', x, plan, gain.slots.value, y);
  return y;
}

export function normBackward(
  context: Context,
  x: Tensor,
  gain: Parameter,
  plan: NormPlan,
  dy: Tensor,
  carried?: Tensor,
) {
  const [dx, moments] = [context.tensor(x.rows, x.columns), context.gpu.allocate(8 * x.rows * plan.period)];
  launchNorm(context, 'normaliseBackward', x, plan, gain.slots.value, dy, carried, dx, moments);
  if (gain.slots.gradient) sumRows(context, dy, gain.slots.gradient, { ...plan, x, moments });
  context.gpu.free(moments);
  return dx;
}

/** Adds the rows of dy to `gradient`. For a norm's gains, it weighs them by its standardised input. */
export function sumRows(
  { gpu, kernels }: Context,
  dy: Tensor,
  gradient: Allocation,
  norm?: NormPlan & { x: Tensor; moments: Pointer },
): void {
  const { rows, columns } = dy;
  const { x, moments, widths = [columns, columns], counts = [1] } = norm ?? {};
  const chunks = Math.ceil(rows / CHUNK_ROWS);
  const partials = gpu.allocate(4 * chunks * columns);
  const runSizes = [counts[0], ...widths];
  kernels.launch(
    'sumChunks',
    packGrid(chunks, columns),
    dy,
    x,
    moments,
    ...runSizes,
    partials,
    CHUNK_ROWS,
    rows,
    columns,
  );
  counts.forEach((runs, at) => {
    const [width, before] = [widths[at]!, 4 * at * widths[0]];
    const [from, to] = [offset(partials, before * counts[0]!), offset(gradient, before)];
    kernels.launch('addPartials', Math.ceil(width / (PACK_THREADS / WARP)), from, chunks, columns, runs, width, to);
  });
  gpu.free(partials);
}

/** Row indices[i] of `table` gains row i of x. Rows with one target are added by one thread, in order. */
export function scatterRows(context: Context, kernel: string, table: Pointer, indices: Int32Array, x: Tensor): void {
  const { length } = indices;
  const sorted = new Float64Array(length).map((_, row) => indices[row]! * length + row).sort();
  const [targets, offsets, sources] = [[] as number[], [] as number[], new Int32Array(length)];
  sorted.forEach((key, at) => {
    const target = Math.floor(key / length);
    sources[at] = key - target * length;
    if (target === targets.at(-1)) return;
    targets.push(target);
    offsets.push(at);
  });
  offsets.push(length);
  context.withIntegers([targets, offsets, sources], (...lists) =>
    context.kernels.overMatrix(kernel, targets.length, x.columns, table, ...lists, x),
  );
}
