// Weights with their gradients and moments, and the optimizer over any number of them.
import type { AdamStep, Slot, Storage } from '../types.js';
import { offset } from './gpu.js';
import type { Allocation } from './gpu.js';
import { BYTES, Parameter } from './tensors.js';
import type { Context } from './tensors.js';

// kSpan in native/cuda/optimizer.cu.
const SPAN = 16384;
// A frozen parameter passes through float32 in pieces of this many elements.
const PIECE = 2 ** 22;

const sizeOf = ({ rows, columns }: Parameter): number => rows * columns;

function slotOf(parameter: Parameter, slot: Slot): Allocation {
  const held = parameter.slots[slot];
  if (!held) throw new Error(`a frozen parameter has no ${slot}`);
  return held;
}

export function createParameter({ gpu, format }: Context, rows: number, columns: number, storage: Storage): Parameter {
  const working = gpu.allocateLasting(rows * columns * BYTES[format]);
  if (storage === 'frozen') return new Parameter(rows, columns, working, {});
  try {
    const value = format === 'float32' ? working : gpu.allocateLasting(rows * columns * BYTES.float32);
    return new Parameter(rows, columns, working, { value });
  } catch (error) {
    gpu.free(working);
    throw error;
  }
}

export function makeTrainable({ gpu }: Context, parameter: Parameter): void {
  for (const slot of ['gradient', 'firstMoment', 'secondMoment'] as const)
    parameter.slots[slot] ??= gpu.clear(gpu.allocateLasting(sizeOf(parameter) * BYTES.float32));
}

export function write(context: Context, parameter: Parameter, slot: Slot, fill: (values: Float32Array) => void): void {
  const { gpu, kernels, format } = context;
  const { rows, columns, slots, working } = parameter;
  const values = new Float32Array(rows * columns);
  fill(values);
  if (slot !== 'value' || slots.value) {
    const held = gpu.upload(values, slotOf(parameter, slot));
    if (slot === 'value' && held !== working) kernels.overMatrix('narrow', rows, columns, held, working);
    return;
  }
  for (let first = 0; first < values.length; first += PIECE) {
    const piece = values.subarray(first, first + PIECE);
    const wide = gpu.upload(piece);
    kernels.overMatrix('narrow', 1, piece.length, wide, offset(working, first * BYTES[format]));
    gpu.free(wide);
  }
}

export const read = ({ gpu }: Context, parameter: Parameter, slot: Slot): Promise<Float32Array> =>
  gpu.read(slotOf(parameter, slot), new Float32Array(sizeOf(parameter)));

export function blend({ kernels }: Context, target: Parameter, source: Parameter, share: number): void {
  const [to, from] = [slotOf(target, 'value'), slotOf(source, 'value')];
  kernels.overMatrix('blend', target.rows, target.columns, to, target.working, from, share);
}

export function zeroGradients({ gpu }: Context, parameters: readonly Parameter[]): void {
  for (const { slots } of parameters) if (slots.gradient) gpu.clear(slots.gradient);
}

/** Lays out `Trained` of native/cuda/optimizer.cu in the scratch, so that a step cannot fail half done. Returns the blocks. */
function tableOf({ gpu }: Context, parameters: readonly Parameter[]): number {
  const { scratch } = gpu;
  let blocks = 0;
  const fields = parameters.flatMap((parameter) => {
    const slots = (['value', 'gradient', 'firstMoment', 'secondMoment'] as const).map((slot) =>
      slotOf(parameter, slot),
    );
    const firstBlock = blocks;
    blocks += Math.ceil(sizeOf(parameter) / SPAN);
    return [...[...slots, parameter.working].map(({ address }) => address), sizeOf(parameter), firstBlock];
  });
  if (8 * fields.length + 4 * blocks > scratch.bytes) throw new Error('too many weights for one step');
  gpu.upload(BigUint64Array.from(fields, BigInt), scratch);
  return blocks;
}

export async function gradientNorm(context: Context, parameters: readonly Parameter[]) {
  const [blocks, { scratch }] = [tableOf(context, parameters), context.gpu];
  const sums = offset(scratch, scratch.bytes - 4 * blocks);
  context.kernels.launch('sumSquares', blocks, scratch, parameters.length, sums);
  return Math.sqrt((await context.gpu.read(sums, new Float32Array(blocks))).reduce((a, b) => a + b, 0));
}

export function adamw(context: Context, parameters: readonly Parameter[], step: AdamStep): void {
  // Rounded as on the processor, whose kernel takes them as float32.
  const [beta1, beta2] = [Math.fround(step.beta1), Math.fround(step.beta2)];
  const [rate, correction] = [step.lr / (1 - beta1 ** step.step), 1 / Math.sqrt(1 - beta2 ** step.step)];
  const settings = [rate, correction, step.lr * step.weightDecay, beta1, beta2, step.epsilon, step.gradientScale];
  context.kernels.launch('adamw', tableOf(context, parameters), context.gpu.scratch, parameters.length, ...settings);
}
