import { UserError } from '../util/errors.js';
import type { Reporter } from '../util/reporter.js';
import { CpuDevice } from './cpu/cpu-device.js';
import { availableCores } from './cpu/machine.js';
import { tryCuda, refusalForAge } from './cuda/trial.js';
import { isEmulated } from './cuda/runtime.js';
import { addon } from './native.js';
import { chooseGpu, listGpus, mismatch } from './nvidia.js';
import type { NvidiaGpu } from './nvidia.js';
import { findInstallation, lacksPreload, restartForTensorflow } from './tfjs/installation.js';
import type { Device, Precision } from './types.js';

export interface DeviceOptions {
  device?: 'auto' | 'cpu' | 'cuda' | 'gpu' | 'tfjs';
  /** By default, the cores that this process may use. */
  threads?: number;
  /** Under MPI, joins the device to those of the other ranks. */
  share?: (device: Device, precision: Precision) => Promise<Device>;
}

type OpenOptions = DeviceOptions & { reporter?: Reporter };

/** For the command line, before it does anything else: it may start the process again, if TensorFlow is to be used. */
export function prepareProcess({ device = 'auto' }: DeviceOptions): void {
  const installation = device === 'cpu' || device === 'cuda' ? undefined : findInstallation();
  if (!installation || !lacksPreload(installation)) return;
  if (device === 'tfjs') return restartForTensorflow();
  const gpu = chooseGpu(listGpus());
  // In another process, since this one would keep the GPU that it tried, and an MPI rank has yet to be given its own.
  if (gpu && !tryCuda(gpu).works) restartForTensorflow();
}

/** On the GPU if TensorFlow can use it, and otherwise on the best back end there is. */
async function openTfjs(gpu: NvidiaGpu | undefined, { threads, reporter }: OpenOptions, precision: Precision) {
  const { javascriptDevice, loadTensorflow, nativeDevice } = await import('./tfjs/load.js');
  const installation = findInstallation();
  if (!installation) return javascriptDevice();
  const tensorflow = loadTensorflow(installation, { card: gpu, threads, precision });
  const warning = tensorflow.card && mismatch(tensorflow.card, tensorflow.version);
  if (warning) reporter?.warn(`${warning} See \`rlr doctor\`.`);
  return nativeDevice(tensorflow, precision);
}

async function openCuda(gpu: NvidiaGpu | undefined, precision: Precision): Promise<Device> {
  const refusal = refusalForAge(gpu);
  if (refusal) throw refusal;
  return (await import('./cuda/open.js')).openCuda(precision, gpu?.id);
}

function openCpu({ threads }: OpenOptions, precision: Precision): Device {
  addon().setThreads(threads ?? availableCores());
  return new CpuDevice(precision);
}

/** The device, or else why it cannot be had. */
const orRefusal = (opening: Promise<Device>): Promise<Device | UserError> =>
  opening.catch((error: unknown) => {
    if (error instanceof UserError) return error;
    throw error;
  });

/** The CUDA device, or else TensorFlow. The error says what is wrong with each, and ends with a fix. */
async function openGpu(gpu: NvidiaGpu | undefined, options: OpenOptions, precision: Precision): Promise<Device> {
  const cuda = await orRefusal(openCuda(gpu, precision));
  if (!(cuda instanceof UserError)) return cuda;
  const tensorflow = gpu && findInstallation() && (await orRefusal(openTfjs(gpu, options, precision)));
  if (tensorflow instanceof UserError) throw new UserError(`${tensorflow.message} Nor can cuda run. ${cuda.message}`);
  if (!tensorflow) throw new UserError(`the ${gpu?.name ?? 'emulator'} cannot be used. ${cuda.message}`);
  if (!tensorflow.memory.gpu) {
    const problem = `TensorFlow loaded, but cannot use the ${gpu.name}: \`rlr doctor\` says why.`;
    throw new UserError(`${problem} Nor can cuda run. ${cuda.message}`);
  }
  if (!refusalForAge(gpu)) options.reporter?.warn(`Running on TensorFlow, because cuda cannot run. ${cuda.message}`);
  return tensorflow;
}

async function openOwn(options: OpenOptions, precision: Precision): Promise<Device> {
  const { device = 'auto', reporter } = options;
  if (device === 'cpu') return openCpu(options, precision);
  const gpus = listGpus();
  const gpu = chooseGpu(gpus);
  if (device === 'tfjs') return openTfjs(gpu, options, precision);
  if (!gpu && !isEmulated()) {
    if (device === 'auto') return openCpu(options, precision);
    const advice = 'Use --device cpu, or see `rlr doctor`.';
    // Only CUDA can tell that there is no driver.
    if (device === 'cuda' && gpus.length === 0) {
      const cuda = await orRefusal(openCuda(gpu, precision));
      if (cuda instanceof UserError) throw new UserError(`${cuda.message}\n${advice}`);
      return cuda;
    }
    const cause = gpus.length > 0 ? 'CUDA_VISIBLE_DEVICES hides every GPU' : 'no NVIDIA driver answers here';
    throw new UserError(`--device ${device} needs an NVIDIA GPU, and ${cause}. ${advice}`);
  }
  if (device === 'cuda') return openCuda(gpu, precision);
  if (device === 'gpu') return openGpu(gpu, options, precision);
  const opened = await orRefusal(openGpu(gpu, options, precision));
  if (!(opened instanceof UserError)) return opened;
  reporter?.warn(`Running on the processor, because ${opened.message}`);
  return openCpu(options, precision);
}

export async function openDevice(options: OpenOptions, precision: Precision): Promise<Device> {
  const device = await openOwn(options, precision);
  return options.share?.(device, precision) ?? device;
}
