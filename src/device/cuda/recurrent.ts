import { columnsOf, GATINGS, SPAN_FIELDS } from '../recurrent.js';
import type { Columns, Filter, Gating, Recurrent } from '../recurrent.js';
import type { ForestLayout, Format } from '../types.js';
import { generalKernels } from './compile.js';
import type { KernelSet } from './compile.js';
import { offset } from './gpu.js';
import type { Pointer } from './gpu.js';
import { PACK_THREADS, packGrid } from './kernels.js';
import type { Kernels } from './kernels.js';
import { sumRows } from './layers.js';
import { BYTES, Tensor } from './tensors.js';
import type { Context, Parameter } from './tensors.js';

const CHUNK_ROWS = 64;
const WARP = 32;

export const recurrentKernels = (format: Format): KernelSet => ({ ...generalKernels(format), files: ['recurrent.cu'] });

/** A decoder's spans are on the GPU already. Others are held there for as long as `use` runs. */
export function withSpans(context: Context, { spans }: ForestLayout, use: (spans: Pointer) => void): void {
  if (context.standIns.has(spans)) use(context.standIns.get(spans)!);
  else context.withIntegers([spans], use);
}

/** The address of their first, and their stride. */
const placeOf = ({ of, first }: Columns) => [offset(of as Tensor, first * BYTES[of.format]), of.columns] as const;

/** What decides the width of a pack. */
function offsetsOf(...all: Columns[]): number {
  const [{ of, count }] = all as [Columns];
  if (all.some((one) => one.of.rows !== of.rows || one.count !== count || one.first + count > one.of.columns))
    throw new Error('these columns differ in size, or lie outside their tensor');
  return all.reduce((bits, one) => bits | one.first | one.of.columns, 0);
}

export class CudaRecurrent implements Recurrent {
  /** Present once the device is prepared for a model that needs them. */
  kernels!: Kernels;

  constructor(private readonly context: Context) {}

  createStates(count: number, size: number, from?: Tensor): Tensor {
    const { gpu } = this.context;
    const data = gpu.allocateLasting(count * size * BYTES.float32);
    if (from) {
      gpu.addon.copy(data.address, from.address, from.rows * size * BYTES.float32);
      this.context.release(from);
    }
    return new Tensor(count, size, 'float32', data);
  }

  /** With `dy`, it gives the gradient before the SiLU. */
  convolve(x: Columns, filter: Filter<Parameter>, layout: ForestLayout, states?: Tensor, dy?: Tensor): Tensor {
    const [{ weight, bias, silu }, { rows }, { count }] = [filter, x.of, x];
    if (
      weight.columns !== count ||
      layout.positions.length !== rows ||
      (states && states.columns !== (weight.rows - 1) * count)
    )
      throw new Error("a convolution's input, filter, forest and states differ in size");
    const y = this.context.tensor(rows, count);
    const rest = [...placeOf(x), weight.slots.value, weight.rows, bias?.slots.value, silu, dy, states, y, offsetsOf(x)];
    withSpans(this.context, layout, (spans) =>
      this.kernels.overMatrix('convolve', rows, count, spans, layout.spans.length / SPAN_FIELDS, ...rest),
    );
    return y;
  }

  convolveBackward(x: Columns, filter: Filter<Parameter>, layout: ForestLayout, dy: Tensor, dx: Columns): void {
    const { context, kernels } = this;
    const [{ rows: taps, slots }, { rows, columns }] = [filter.weight, dy];
    const offsets = offsetsOf(columnsOf(dy), x, dx);
    const dSums = filter.silu ? this.convolve(x, filter, layout, undefined, dy) : dy;
    if (filter.bias?.slots.gradient) sumRows(context, dSums, filter.bias.slots.gradient);
    withSpans(context, layout, (spans) => {
      const forest = [spans, layout.spans.length / SPAN_FIELDS];
      kernels.overMatrix(
        'convolveBackward',
        rows,
        columns,
        ...forest,
        slots.value,
        taps,
        dSums,
        ...placeOf(dx),
        offsets,
      );
      if (!slots.gradient) return;
      const [chunks, size] = [Math.ceil(rows / CHUNK_ROWS), taps * columns];
      const partials = context.gpu.allocate(BYTES.float32 * chunks * size);
      const sources = [...forest, ...placeOf(x), taps, dSums];
      kernels.launch('sumTaps', packGrid(chunks, size), ...sources, partials, CHUNK_ROWS, offsets, rows, columns);
      const grid = Math.ceil(size / (PACK_THREADS / WARP));
      context.kernels.launch('addPartials', grid, partials, chunks, size, 1, size, slots.gradient);
      context.gpu.free(partials);
    });
    if (filter.silu) context.release(dSums);
  }

  multiply(value: Columns, gate: Columns, gating: Gating): Tensor {
    const y = this.context.tensor(value.of.rows, value.count);
    const inputs = [...placeOf(value), ...placeOf(gate), GATINGS.indexOf(gating)];
    this.kernels.overMatrix('multiplyGated', y.rows, y.columns, ...inputs, y, offsetsOf(value, gate));
    return y;
  }

  multiplyBackward(value: Columns, gate: Columns, gating: Gating, dy: Tensor, dValue: Columns, dGate: Columns): void {
    const inputs = [...placeOf(value), ...placeOf(gate), GATINGS.indexOf(gating), dy];
    const outputs = [...placeOf(dValue), ...placeOf(dGate), offsetsOf(columnsOf(dy), value, gate, dValue, dGate)];
    this.kernels.overMatrix('multiplyGatedBackward', dy.rows, dy.columns, ...inputs, ...outputs);
  }
}
