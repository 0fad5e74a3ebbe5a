// The advantage and loss kernels on the GPU. Each call copies its arrays there, and waits for its results.
import type { LossSum, PolicyKernels } from '../native.js';
import type { KernelSet } from './compile.js';
import type { Allocation, Gpu } from './gpu.js';
import type { Kernels } from './kernels.js';
import { checkPolicy } from './policy-check.js';
import type { Runtime } from './runtime.js';

export const policyKernelSet: KernelSet = { files: ['policy.cu'], defines: { FLOAT32: 1 } };

// A few tokens for each thread of a block.
const PIECE_TOKENS = 4096;

type Value = Float32Array | Float64Array | Int32Array | number | undefined;

interface Plan {
  /** The blocks for the first argument, which counts tokens, or sequences where offsets follow it. */
  blocks(count: number): number;
  /** The place of the array that it writes. */
  output: number;
  /** The place of an array that has a value for each sequence, not for each token. */
  bySequence?: number;
}

const pieces = (tokens: number): number => Math.ceil(tokens / PIECE_TOKENS);
const tokenLoss: Plan = { blocks: pieces, output: 4 };
const sequenceLoss: Plan = { blocks: (sequences) => sequences, output: 5 };

const PLANS: Record<keyof PolicyKernels, Plan> = {
  groupAdvantages: { blocks: () => 1, output: 7 },
  discountedAdvantages: { blocks: (sequences) => Math.min(sequences, 256), output: 8, bySequence: 5 },
  whiten: { blocks: () => 1, output: 1 },
  clippedLoss: tokenLoss,
  sequenceClippedLoss: sequenceLoss,
  geometricLoss: sequenceLoss,
  clippedWeightLoss: tokenLoss,
  softClippedLoss: tokenLoss,
  valueLoss: tokenLoss,
  klLoss: tokenLoss,
  klEstimates: { blocks: pieces, output: 4 },
};

/** A kernel would read or write past the end of a short array. */
function requireSizes(name: string, call: Value[], { bySequence }: Plan): void {
  const [count, offsets] = [call[0] as number, call[1] instanceof Int32Array ? call[1] : undefined];
  if (offsets?.some((offset, at) => (at === 0 ? offset !== 0 : offset < offsets[at - 1]!)))
    throw new RangeError(`${name}: offsets must rise from 0`);
  call.forEach((value, at) => {
    const wanted = value === offsets ? count + 1 : offsets && at !== bySequence ? offsets[count] : count;
    if (typeof value === 'object' && value.length !== wanted)
      throw new RangeError(`${name}: argument ${at + 1} has ${value.length} elements, not ${wanted}`);
  });
}

function run(gpu: Gpu, kernels: Kernels, name: string, plan: Plan, call: Value[]): LossSum | undefined {
  requireSizes(name, call, plan);
  const blocks = plan.blocks(call[0] as number);
  // [block][value, clipped tokens]
  const sums = name.endsWith('Loss') ? new Float64Array(2 * blocks) : undefined;
  const values = sums ? [...call, sums] : call;
  const copies = new Map<Value, Allocation>();
  try {
    for (const value of new Set(values)) {
      if (typeof value !== 'object') continue;
      copies.set(value, gpu.allocateLasting(value.byteLength));
      gpu.upload(value, copies.get(value));
    }
    kernels.launch(name, blocks, ...values.map((value) => (typeof value === 'number' ? value : copies.get(value))));
    for (const result of [call[plan.output], sums])
      if (typeof result === 'object' && result.length > 0) gpu.addon.readNow(result, copies.get(result)!.address);
  } finally {
    gpu.free(...copies.values());
  }
  const total = (column: number): number => sums!.reduce((all, one, at) => (at % 2 === column ? all + one : all), 0);
  return sums && { value: total(0), clippedTokens: total(1) };
}

export async function openPolicyKernels(runtime: Runtime): Promise<PolicyKernels> {
  const callsOf = (kernels: Kernels): PolicyKernels =>
    Object.fromEntries(
      Object.entries(PLANS).map(([name, plan]) => [
        name,
        (...call: Value[]) => run(runtime.gpu, kernels, name, plan, call),
      ]),
    ) as unknown as PolicyKernels;
  const check = (unchecked: Kernels): Promise<void> => Promise.resolve(checkPolicy(callsOf(unchecked)));
  return callsOf(await runtime.load(policyKernelSet, check));
}
