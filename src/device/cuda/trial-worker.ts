// The process that trial.ts starts. Its argument, if any, names the GPU.
import { messageOf } from '../../util/errors.js';
import { reportFromTrial } from '../trial.js';
import { checkGeneral } from './check.js';
import { CudaUnavailable } from './libraries.js';
import { ncclVersionName, openNccl } from './nccl.js';
import { openCuda } from './open.js';
import type { CudaFindings } from './trial.js';
import { openRuntime } from './runtime.js';

const report = reportFromTrial<CudaFindings>;

try {
  const { driverVersion, libraries } = (await openRuntime(process.argv[2])).facts;
  report({ driverVersion, libraries });
  const device = await openCuda('mixed');
  await device.prepare([{ heads: 1, kvHeads: 1, headSize: 64, rotarySize: 0, rotary: new Float32Array() }]);
  // Opening computes nothing once the kernels have passed their check.
  await checkGeneral(device);
  const nccl = openNccl(device.runtime);
  if (nccl) report({ nccl: { path: nccl.path, version: ncclVersionName(nccl.version) } });
} catch (error) {
  if (error instanceof CudaUnavailable) report({ problem: error.problem, fix: error.fix });
  else report({ problem: `A trial of the CUDA device failed: ${messageOf(error)}.` });
}
