// Gradients and moments, and the optimizer over any number of parameters.
import type { AdamStep } from '../types.js';
import { offset } from './gpu.js';
import { BYTES, sizeOf, slotOf } from './tensors.js';
import type { Context, Parameter } from './tensors.js';

// kSpan in native/cuda/optimizer.cu.
const SPAN = 16384;

export function makeTrainable({ gpu }: Context, parameter: Parameter): void {
  for (const slot of ['gradient', 'firstMoment', 'secondMoment'] as const)
    parameter.slots[slot] ??= gpu.clear(gpu.allocateLasting(sizeOf(parameter) * BYTES.float32));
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
