import type { Precision } from '../types.js';
import { checkGeneral } from './check.js';
import { generalKernels } from './compile.js';
import { CudaDevice } from './cuda-device.js';
import { openRuntime } from './runtime.js';

/** Throws CudaUnavailable, which says what is missing. `gpuId` is as CUDA_VISIBLE_DEVICES takes it. */
export async function openCuda(precision: Precision, gpuId?: string): Promise<CudaDevice> {
  const [runtime, format] = [await openRuntime(gpuId), precision === 'mixed' ? 'bfloat16' : 'float32'] as const;
  const kernels = await runtime.load(generalKernels(format), (unchecked) =>
    checkGeneral(new CudaDevice(runtime, unchecked, format)),
  );
  return new CudaDevice(runtime, kernels, format);
}
