// Newly compiled policy kernels run a tiny case beside the processor's, and are refused if they differ.
import { Random } from '../../util/random.js';
import { addon } from '../native.js';
import type { LossSum, PolicyKernels } from '../native.js';
import { CudaUnavailable } from './libraries.js';

/** Only the order of float64 sums differs, which may move a float32 result by a rounding or two. */
const TOLERANCE = 1e-6;

type Calls = { [Name in keyof PolicyKernels]: Parameters<PolicyKernels[Name]> };

/** Arguments for each kernel, on sequences of one length in groups of two. */
export function policyCalls(sequences: number, length: number): Calls {
  const random = new Random('policy kernels');
  const count = sequences * length;
  const floats = (size = count) => new Float32Array(size).map(() => random.uniform() - 0.5);
  const ragged = (members: number, size: number) =>
    [members, Int32Array.from({ length: members + 1 }, (_, at) => at * size)] as const;
  const doubles = () => Float64Array.from(floats(sequences), Math.abs);
  const [signed, weights, bySequence] = [
    floats(),
    floats().map((one) => Math.max(0, one + 0.4)),
    ragged(sequences, length),
  ];
  const arrays = [floats(), floats(), weights, floats()] as const;
  const clip = [0.2, 0.28, 3, 20, undefined] as const;
  return {
    groupAdvantages: [...ragged(sequences / 2, 2), doubles(), doubles(), 0, 1, 1e-6, doubles()],
    discountedAdvantages: [...bySequence, signed, arrays[0], weights, floats(sequences), 0.99, 0.95, floats()],
    whiten: [count, floats(), weights, 1, 1e-8, 0],
    clippedLoss: [count, ...arrays, signed, ...clip],
    sequenceClippedLoss: [...bySequence, ...arrays, signed, ...clip],
    geometricLoss: [...bySequence, ...arrays, signed, 0.4, 0.4],
    clippedWeightLoss: [count, ...arrays, signed, 0.7, 1.5],
    softClippedLoss: [count, ...arrays, signed, 1, 1.05],
    valueLoss: [count, ...arrays, signed, 0.3],
    klLoss: [count, ...arrays, 3],
    klEstimates: [count, arrays[0], arrays[1], 3, floats()],
  };
}

/** What a call returns, and every array of a copy of it afterwards. */
function outcomeOf(kernels: PolicyKernels, name: keyof Calls, call: readonly unknown[]): number[] {
  const own = structuredClone(call);
  const sum = (kernels[name] as (...call: readonly unknown[]) => LossSum | undefined)(...own);
  const arrays = own.flatMap((value) => (typeof value === 'object' ? Array.from(value as ArrayLike<number>) : []));
  return sum ? [sum.value, sum.clippedTokens, ...arrays] : arrays;
}

export function checkPolicy(kernels: PolicyKernels): void {
  for (const [name, call] of Object.entries(policyCalls(8, 601)) as [keyof Calls, unknown[]][]) {
    const [found, wanted] = [outcomeOf(kernels, name, call), outcomeOf(addon(), name, call)];
    if (wanted.every((value, at) => Math.abs(found[at]! - value) <= TOLERANCE * Math.max(1, Math.abs(value)))) continue;
    throw new CudaUnavailable(
      `The GPU's policy kernels are refused: ${name} differs from the processor's.`,
      'Name another version of NVRTC in RLR_CUDA_LIBS.',
    );
  }
}
