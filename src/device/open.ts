import { UserError } from '../util/errors.js';
import type { Reporter } from '../util/reporter.js';
import { CpuDevice } from './cpu/cpu-device.js';
import { availableCores } from './cpu/machine.js';
import { addon } from './native.js';
import { findInstallation, LINK_ADVICE, restartForTensorflow } from './tfjs/installation.js';
import { chooseCard, listCards, mismatch } from './nvidia.js';
import type { Card } from './nvidia.js';
import type { Device, Precision } from './types.js';

export interface DeviceOptions {
  device?: 'auto' | 'cpu' | 'cuda' | 'gpu' | 'tfjs';
  /** By default, the cores that this process may use. */
  threads?: number;
  /** Under MPI, joins the device to those of the other ranks. */
  share?: (device: Device, precision: Precision) => Promise<Device>;
}

type OpenOptions = DeviceOptions & { reporter?: Reporter };

/** For the command line, before it does anything else: it may start the process again. */
export function prepareProcess({ device = 'auto' }: DeviceOptions): void {
  if (device === 'cpu' || !findInstallation()) return;
  if (device === 'tfjs' || chooseCard(listCards())) restartForTensorflow();
}

/** On the card if TensorFlow can use it, and otherwise on the best back end there is. */
async function openTfjs(card: Card | undefined, { threads, reporter }: OpenOptions, precision: Precision) {
  const { javascriptDevice, loadTensorflow, nativeDevice } = await import('./tfjs/load.js');
  const installation = findInstallation();
  if (!installation) return javascriptDevice();
  const tensorflow = loadTensorflow(installation, { card, threads, precision });
  const warning = tensorflow.card && mismatch(tensorflow.card, tensorflow.version);
  if (warning) reporter?.warn(`${warning} See \`rlr doctor\`.`);
  return nativeDevice(tensorflow, precision);
}

async function openGpu(card: Card, options: OpenOptions, precision: Precision): Promise<Device> {
  if (!findInstallation()) throw new UserError(`the ${card.name} needs TensorFlow: ${LINK_ADVICE}.`);
  const device = await openTfjs(card, options, precision);
  if (device.memory.gpu) return device;
  throw new UserError(`TensorFlow loaded, but cannot use the ${card.name}. \`rlr doctor\` says why.`);
}

async function openOwn(options: OpenOptions, precision: Precision): Promise<Device> {
  const { device = 'auto', threads, reporter } = options;
  const card = device === 'cpu' ? undefined : chooseCard(listCards());
  if (device === 'cuda') return (await import('./cuda/open.js')).openCuda(precision, card?.id);
  if (device === 'tfjs') return openTfjs(card, options, precision);
  if (device === 'gpu') {
    if (card) return openGpu(card, options, precision);
    const cause = listCards().length > 0 ? 'CUDA_VISIBLE_DEVICES hides every card' : 'no NVIDIA driver answers here';
    throw new UserError(`--device gpu needs an NVIDIA GPU, and ${cause}. Use --device cpu, or see \`rlr doctor\`.`);
  }
  try {
    if (card) return await openGpu(card, options, precision);
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    reporter?.warn(`Running on the processor, because ${error.message}`);
  }
  addon().setThreads(threads ?? availableCores());
  return new CpuDevice(precision);
}

export async function openDevice(options: OpenOptions, precision: Precision): Promise<Device> {
  const device = await openOwn(options, precision);
  return options.share?.(device, precision) ?? device;
}
