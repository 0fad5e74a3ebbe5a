// `rlr doctor`: what this machine offers, and what to fix.
import { cpus } from 'node:os';
import { formatBytes } from '../util/bytes.js';
import { messageOf } from '../util/errors.js';
import { VERSION } from '../util/version.js';
import { CpuDevice } from './cpu/cpu-device.js';
import { availableCores, availableMemory } from './cpu/machine.js';
import { cudaVersionName, DRIVER_ADVICE } from './cuda/libraries.js';
import { tryCuda, refusalForAge } from './cuda/trial.js';
import type { CudaTrial } from './cuda/trial.js';
import { isEmulated } from './cuda/runtime.js';
import { addon } from './native.js';
import { chooseGpu, hasNvidiaHardware, listGpus, mismatch } from './nvidia.js';
import type { NvidiaGpu } from './nvidia.js';
import { findInstallation, LINK_ADVICE } from './tfjs/installation.js';
import { tryTensorflow } from './tfjs/trial.js';
import type { Trial } from './tfjs/trial.js';

export interface Diagnosis {
  rlr: string;
  node: string;
  platform: string;
  processor: {
    model: string;
    cores: number;
    /** The one in use, and its number format under `mixed` precision. Null if the kernels do not load. */
    instruction_set: string | null;
    arithmetic: string | null;
    instruction_sets: string[];
  };
  /** In bytes, as is a GPU's. */
  memory: number;
  gpus: {
    name: string;
    driver: string | null;
    compute_capability: number | null;
    memory: number | null;
    free_memory: number | null;
    chosen: boolean;
  }[];
  /** The CUDA device. Null where there is no GPU to try it on. A field is null where the trial did not get that far. */
  cuda: {
    works: boolean;
    emulated: boolean;
    /** The newest CUDA that the driver supports, such as 13.0. */
    driver_cuda: string | null;
    nvrtc: string | null;
    cublaslt: string | null;
    /** By which MPI's ranks exchange gradients. Null if it is missing, does not load or is turned off. */
    nccl: { path: string; version: string } | null;
    error: string | null;
  } | null;
  /** Null without a native binding. */
  tensorflow: {
    binding: string;
    libtensorflow: string | null;
    preload: string | null;
    version: string | null;
    gpu: boolean;
    error: string | null;
  } | null;
  /** What `--device auto` takes. */
  device: 'cpu' | 'gpu';
  /** What that computes with. */
  backend: 'cpu' | 'cuda' | 'tensorflow';
  problems: Problem[];
}

interface Problem {
  problem: string;
  fix: string;
}

const RELINK = `Install a libtensorflow with CUDA that suits the GPU, and ${LINK_ADVICE}.`;

function examineProcessor(problems: Problem[]): Diagnosis['processor'] {
  const processor = { model: cpus()[0]?.model.trim() || 'unknown', cores: availableCores() };
  let sets: string[] = [];
  try {
    sets = addon().instructionSets.map(({ name }) => name);
    const [, set = null, arithmetic = null] = new CpuDevice('mixed').description.split(' ');
    if (set !== sets[0]) problems.push({ problem: `RLR_ISA holds rlr to ${set}, below ${sets[0]}.`, fix: 'Unset it.' });
    return { ...processor, instruction_set: set, arithmetic, instruction_sets: sets };
  } catch (error) {
    problems.push({ problem: messageOf(error), fix: sets.length > 0 ? 'Unset RLR_ISA.' : 'Rebuild the kernels.' });
    return { ...processor, instruction_set: null, arithmetic: null, instruction_sets: sets };
  }
}

function* tensorflowProblems(gpu: NvidiaGpu | undefined, trial: Trial): Generator<Problem> {
  if (trial.error) yield { problem: `TensorFlow does not work: ${trial.error}.`, fix: RELINK };
  if (!gpu || !trial.version) return;
  if (!trial.gpu) {
    const cause = trial.log.length > 0 ? `It logged: ${trial.log.join(' | ')}` : 'It may have been built without CUDA.';
    yield { problem: `TensorFlow ${trial.version} cannot use the ${gpu.name}. ${cause}`, fix: RELINK };
  }
  const tooOld = mismatch(gpu, trial.version);
  if (tooOld) yield { problem: tooOld, fix: RELINK };
}

/** TensorFlow matters only where cuda cannot run, and cuda not on a GPU that is too old for it and has TensorFlow. */
function* deviceProblems(gpu: NvidiaGpu | undefined, cuda?: CudaTrial, tensorflow?: Trial): Generator<Problem> {
  if (cuda?.works) return;
  if (cuda && !refusalForAge(gpu)) yield { problem: cuda.problem, fix: cuda.fix };
  else if (cuda && !tensorflow)
    yield { problem: `${cuda.problem} It needs TensorFlow, which is not installed.`, fix: RELINK };
  if (tensorflow) yield* tensorflowProblems(gpu, tensorflow);
}

function* gpuProblems(gpus: readonly NvidiaGpu[], gpu: NvidiaGpu | undefined, cuda?: CudaTrial): Generator<Problem> {
  if (!gpu) {
    if (gpus.length > 0) yield { problem: 'CUDA_VISIBLE_DEVICES hides every GPU.', fix: 'Unset it.' };
    else if (hasNvidiaHardware()) {
      const fix = `In a container, start it with --gpus all. Otherwise: ${DRIVER_ADVICE}`;
      yield { problem: 'This machine has an NVIDIA GPU, but no driver answers.', fix };
    }
    return;
  }
  const { totalBytes, freeBytes } = gpu;
  if (totalBytes === undefined) {
    // The CUDA device asks the driver itself.
    if (!cuda?.works)
      yield { problem: "nvidia-smi does not tell the GPU's memory.", fix: 'Set train.memory in the recipe.' };
  } else if (freeBytes !== undefined && freeBytes < 0.8 * totalBytes) {
    const problem = `Only ${formatBytes(freeBytes)} of the GPU's ${formatBytes(totalBytes)} is free.`;
    yield { problem, fix: 'Stop what else uses it, or set train.memory below what is free.' };
  }
}

const describeCuda = (cuda: CudaTrial): Diagnosis['cuda'] => ({
  works: cuda.works,
  emulated: isEmulated(),
  driver_cuda: cuda.driverVersion === undefined ? null : cudaVersionName(cuda.driverVersion),
  nvrtc: cuda.libraries?.nvrtc ?? null,
  cublaslt: cuda.libraries?.cublasLt ?? null,
  nccl: cuda.nccl ?? null,
  error: cuda.works ? null : cuda.problem,
});

export function doctor(): Diagnosis {
  const problems: Problem[] = [];
  const processor = examineProcessor(problems);
  const gpus = listGpus();
  const gpu = chooseGpu(gpus);
  const cuda = gpu || isEmulated() ? tryCuda(gpu) : undefined;
  const installation = findInstallation();
  const trial = installation && tryTensorflow(installation);
  problems.push(...deviceProblems(gpu, cuda, trial), ...gpuProblems(gpus, gpu, cuda));
  const backend = cuda?.works ? 'cuda' : trial?.gpu ? 'tensorflow' : 'cpu';
  return {
    rlr: VERSION,
    node: process.versions.node,
    platform: `${process.platform} ${process.arch}`,
    processor,
    memory: availableMemory(),
    gpus: gpus.map((listed) => ({
      name: listed.name,
      driver: listed.driver ?? null,
      compute_capability: listed.capability ?? null,
      memory: listed.totalBytes ?? null,
      free_memory: listed.freeBytes ?? null,
      chosen: listed === gpu,
    })),
    cuda: cuda ? describeCuda(cuda) : null,
    tensorflow: trial
      ? {
          binding: installation.binding,
          libtensorflow: installation.libtensorflow ?? null,
          preload: installation.preload ?? null,
          version: trial.version ?? null,
          gpu: trial.gpu,
          error: trial.error ?? null,
        }
      : null,
    device: backend === 'cpu' ? 'cpu' : 'gpu',
    backend,
    problems,
  };
}
