// Whether the CUDA device runs here, as a trial in another process finds.
import type { NvidiaGpu } from '../nvidia.js';
import { runTrial } from '../trial.js';
import { CudaUnavailable } from './libraries.js';
import type { CudaLibraries } from './libraries.js';
import { isEmulated } from './runtime.js';

export interface CudaFindings {
  driverVersion: number;
  libraries: CudaLibraries;
  nccl: { path: string; version: string };
  problem: string;
  fix: string;
}

export type CudaTrial = Partial<CudaFindings> & ({ works: true } | { works: false; problem: string; fix: string });

const GENERAL_FIX = 'Name another NVRTC and cuBLASLt in RLR_CUDA_LIBS, or update the driver.';

/** From what nvidia-smi says, so that nobody is first sent for libraries that cannot help. */
export function refusalForAge(gpu: NvidiaGpu | undefined): CudaUnavailable | undefined {
  if (!gpu?.capability || gpu.capability >= 8 || isEmulated()) return undefined;
  const problem = `The ${gpu.name} is older than Ampere: cuda needs compute capability 8.0, and it has ${gpu.capability}.`;
  return new CudaUnavailable(problem, 'Use TensorFlow on it: see docs/gpu.md.');
}

export function tryCuda(gpu: NvidiaGpu | undefined): CudaTrial {
  const refusal = refusalForAge(gpu);
  if (refusal) return { works: false, problem: refusal.problem, fix: refusal.fix };
  const { found, ending } = runTrial<CudaFindings>(new URL('./trial-worker.js', import.meta.url), gpu ? [gpu.id] : []);
  const problem = found.problem ?? (ending && `A trial of the CUDA device ${ending}.`);
  return problem ? { ...found, works: false, problem, fix: found.fix ?? GENERAL_FIX } : { ...found, works: true };
}
