// Opens the driver and the libraries, once for the process, and loads sets of kernels.
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf } from '../../util/errors.js';
import { canonicalJson, hashValue } from '../../util/hash.js';
import { withVisibleGpu } from '../nvidia.js';
import { cudaAddon } from './addon.js';
import type { CudaAddon } from './addon.js';
import { BINARY, compileAgain, compiled, nvrtcToolchain } from './compile.js';
import type { KernelSet, Toolchain } from './compile.js';
import { buildEmulator } from './emulator.js';
import { Gpu } from './gpu.js';
import { Kernels } from './kernels.js';
import { CudaUnavailable, findLibraries, requireDriver } from './libraries.js';
import type { CudaLibraries } from './libraries.js';

const AMPERE = 80;
const HOPPER = 90;
// From this driver on, a graph may hold kernels that start early.
const OVERLAP_DRIVER = 12030;

export const isEmulated = (): boolean => process.env.RLR_CUDA === 'emulate';

export interface RuntimeFacts {
  name: string;
  /** Such as 90. */
  capability: number;
  /** The newest CUDA that the driver supports, such as 13000. */
  driverVersion: number;
  cublasVersion: number;
  totalBytes: number;
  /** The emulator has none. */
  libraries?: CudaLibraries;
  /** The library that stands in for them. */
  emulator?: string;
}

export class Runtime {
  private readonly loaded = new Map<string, Promise<Kernels>>();

  constructor(
    readonly gpu: Gpu,
    readonly facts: RuntimeFacts,
    private readonly toolchain: Toolchain,
  ) {}

  /** `check` throws if the kernels are wrong. It runs until it has once passed with this binary, GPU and libraries. */
  load(set: KernelSet, check: (kernels: Kernels) => Promise<void>): Promise<Kernels> {
    const key = canonicalJson(set);
    if (!this.loaded.has(key)) this.loaded.set(key, this.loadAnew(set, check));
    return this.loaded.get(key)!;
  }

  private async loadAnew(set: KernelSet, check: (kernels: Kernels) => Promise<void>): Promise<Kernels> {
    const { name, capability, driverVersion, cublasVersion } = this.facts;
    const folder = await compiled(this.toolchain, set);
    const overlapping = capability >= HOPPER && driverVersion >= OVERLAP_DRIVER;
    const open = (): Kernels => new Kernels(this.gpu, set, join(folder, BINARY), overlapping);
    const passed = join(folder, `checked-${hashValue([name, driverVersion, cublasVersion]).slice(0, 12)}`);
    let kernels: Kernels;
    try {
      kernels = open();
      if (existsSync(passed)) return kernels;
    } catch {
      await compileAgain(this.toolchain, set, folder);
      const fix = 'Update the driver, or name the folder of another NVRTC in RLR_CUDA_LIBS.';
      kernels = explained(open, 'The kernels did not load, even when compiled again', fix);
    }
    await check(kernels);
    try {
      writeFileSync(passed, '');
    } catch {
      // The cache may be read-only. The next process then checks again.
    }
    return kernels;
  }
}

function explained<T>(work: () => T, problem: string, fix: string): T {
  try {
    return work();
  } catch (error) {
    throw new CudaUnavailable(`${problem}: ${messageOf(error).replace(/\.$/, '')}.`, fix);
  }
}

function openDriver(addon: CudaAddon, library: string, gpuId: string | undefined): number {
  const fix = "Install NVIDIA's driver, version 525 or later, or start the container with --gpus all.";
  return explained(
    () => withVisibleGpu(gpuId, () => addon.openDriver(library)),
    'The NVIDIA driver did not start',
    fix,
  );
}

async function start(gpuId: string | undefined): Promise<Runtime> {
  const addon = cudaAddon();
  const emulator = isEmulated() ? await buildEmulator() : undefined;
  const driverVersion = openDriver(addon, emulator?.library ?? 'libcuda.so.1', gpuId);
  requireDriver(driverVersion);
  const [name, capability] = [addon.gpuName(), addon.capability()];
  if (capability < AMPERE) {
    const problem = `The ${name} has compute capability ${capability / 10}, and bfloat16 needs 8.0 (Ampere) or later.`;
    throw new CudaUnavailable(problem, 'Use TensorFlow on it: see docs/gpu.md.');
  }
  const libraries = emulator ? undefined : findLibraries(driverVersion);
  const crowded = 'See with `nvidia-smi` whether other programs hold it.';
  explained(() => addon.openContext(), `The ${name} could not be opened`, crowded);
  const cublasLt = emulator?.library ?? libraries!.cublasLt;
  const other = 'Name the folder of another in RLR_CUDA_LIBS.';
  const cublasVersion = explained(() => addon.openProducts(cublasLt), `${cublasLt} did not start`, other);
  const facts = { name, capability, driverVersion, cublasVersion, totalBytes: addon.memoryBytes(false), libraries };
  const gpu = explained(() => new Gpu(addon), `The ${name} could not be opened`, crowded);
  return new Runtime(
    gpu,
    { ...facts, emulator: emulator?.library },
    emulator?.toolchain ?? nvrtcToolchain(libraries!, capability),
  );
}

let runtime: Promise<Runtime> | undefined;

/** `gpuId` is as CUDA_VISIBLE_DEVICES takes it. A process keeps the GPU that it first opened. */
export const openRuntime = (gpuId?: string): Promise<Runtime> => (runtime ??= start(gpuId));
