// Loads TensorFlow. It reads its settings from the environment as it starts, so a process has one for good.
import { codeOf, messageOf, UserError } from '../../util/errors.js';
import { availableCores, availableMemory } from '../cpu/machine.js';
import { withVisibleGpu } from '../nvidia.js';
import type { Precision } from '../types.js';
import type { Binding } from './binding.js';
import { lacksPreload, LINK_ADVICE, PACKAGE, require } from './installation.js';
import type { Installation } from './installation.js';
import type { NvidiaGpu } from '../nvidia.js';
import { Ops } from './ops.js';
import { TfjsDevice } from './tfjs-device.js';

export interface Tensorflow {
  ops: Ops;
  version: string;
  /** Only if TensorFlow really uses it. */
  card?: NvidiaGpu;
  /** Whether matrix products round their operands to TF32's 11 bits. */
  tf32: boolean;
}

export interface LoadOptions {
  card?: NvidiaGpu;
  threads?: number;
  precision: Precision;
}

let native: Tensorflow | undefined;
let javascript: Ops | undefined;

function requireBinding(installation: Installation, card: NvidiaGpu | undefined): Binding {
  if (lacksPreload(installation))
    throw new UserError(`this TensorFlow needs Node to be started with LD_PRELOAD=${installation.preload}`);
  try {
    // With several GPUs in sight, the binding would keep tensors on the last and compute on the first.
    return withVisibleGpu(card?.id ?? '-1', () => require(installation.binding) as Binding);
  } catch (error) {
    const problem = `TensorFlow did not load (${messageOf(error).split('\n')[0]}): ${LINK_ADVICE}.`;
    throw Object.assign(new UserError(problem), { cause: error });
  }
}

export function loadTensorflow(installation: Installation, { card, threads, precision }: LoadOptions): Tensorflow {
  if (native) return native;
  const { env } = process;
  env.TF_CPP_MIN_LOG_LEVEL ??= '3';
  // Otherwise it takes nearly all of the card at once.
  env.TF_FORCE_GPU_ALLOW_GROWTH ??= 'true';
  env.TF_NUM_INTRAOP_THREADS = String(threads ?? availableCores());
  env.TF_NUM_INTEROP_THREADS ??= '1';
  if (!card) {
    // Reuses freed memory, which malloc would return to the system and fault in again. The limit is on addresses.
    env.TF_CPU_ALLOCATOR_USE_BFC ??= 'true';
    env.TF_CPU_BFC_MEM_LIMIT_IN_MB ??= String(Math.ceil((4 * availableMemory()) / 2 ** 20));
  }
  if (precision === 'float32') env.NVIDIA_TF32_OVERRIDE = '0';
  const binding = requireBinding(installation, card);
  const used = binding.isUsingGpuDevice() ? card : undefined;
  const tf32 = used !== undefined && (used.capability ?? Infinity) >= 8 && env.NVIDIA_TF32_OVERRIDE !== '0';
  return (native = { ops: new Ops(binding), version: binding.TF_Version, card: used, tf32 });
}

export function nativeDevice({ ops, version, card, tf32 }: Tensorflow, precision: Precision): TfjsDevice {
  if (!card) return new TfjsDevice(ops, `tfjs tensorflow ${version} float32`);
  if (tf32 && precision === 'float32')
    throw new UserError('this process already runs TensorFlow with TF32. For float32, set NVIDIA_TF32_OVERRIDE=0.');
  const description = `gpu ${card.name} tensorflow ${version} ${tf32 ? 'tf32' : 'float32'}`;
  return new TfjsDevice(ops, description, { bytes: card.totalBytes });
}

export async function javascriptDevice(): Promise<TfjsDevice> {
  try {
    const { javascriptBinding } = await import('./javascript-binding.js');
    return new TfjsDevice((javascript ??= new Ops(javascriptBinding)), 'tfjs javascript float32');
  } catch (error) {
    if (codeOf(error) !== 'ERR_MODULE_NOT_FOUND') throw error;
    throw new UserError(`--device tfjs needs TensorFlow.js, and npm did not install ${PACKAGE}: ${LINK_ADVICE}.`);
  }
}
