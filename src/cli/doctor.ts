import type { Command } from 'commander';
import type { SandboxDiagnosis } from '../code/diagnose.js';
import type { Diagnosis } from '../device/doctor.js';
import type { MpiDiagnosis } from '../mpi/diagnose.js';
import { formatBytes } from '../util/bytes.js';
import { command } from './flags.js';
import type { CommonFlags } from './flags.js';
import { print, table } from './output.js';

function describeGpu({ name, memory, free_memory, driver, compute_capability }: Diagnosis['gpus'][number]): string {
  const facts = [
    name,
    memory !== null && formatBytes(memory),
    free_memory !== null && `${formatBytes(free_memory)} free`,
    compute_capability !== null && `compute capability ${compute_capability.toFixed(1)}`,
    driver !== null && `driver ${driver}`,
  ];
  return facts.filter(Boolean).join(', ');
}

const WITHOUT_NCCL = 'none in use, so several GPUs would exchange gradients through the host';

function cudaRows({ cuda }: Diagnosis): string[][] {
  if (!cuda) return [];
  const { works, emulated, driver_cuda, nvrtc, cublaslt, nccl } = cuda;
  const state = works ? `works${emulated ? ', emulated on the processor' : ''}` : 'cannot run';
  return [
    ['CUDA', driver_cuda && !emulated ? `${state}; the driver supports ${driver_cuda}` : state],
    ...Object.entries({ NVRTC: nvrtc, cuBLASLt: cublaslt }).flatMap(([name, path]) => (path ? [[name, path]] : [])),
    ...(works ? [['NCCL', nccl ? `${nccl.version} (${nccl.path})` : WITHOUT_NCCL]] : []),
  ];
}

function describeTensorflow({ tensorflow }: Diagnosis): string {
  if (!tensorflow) return 'not installed, and needed only for a GPU older than Ampere';
  const { version, gpu, error, libtensorflow, binding } = tensorflow;
  const state = error ? 'does not work' : `on the ${gpu ? 'GPU' : 'processor'}`;
  return `${version ? `${version}, ` : ''}${state} (${libtensorflow ?? binding})`;
}

function describeDiagnosis(diagnosis: Diagnosis & { sandbox: SandboxDiagnosis; mpi: MpiDiagnosis }): string[] {
  const { processor, gpus, sandbox, mpi, device, backend, problems } = diagnosis;
  const listed = gpus.map((gpu) => `${describeGpu(gpu)}${gpu.chosen && gpus.length > 1 ? ' (chosen)' : ''}`);
  return [
    ...table([
      ['rlr', `${diagnosis.rlr} on Node ${diagnosis.node}, ${diagnosis.platform}`],
      ['processor', `${processor.model}, ${processor.cores} ${processor.cores === 1 ? 'core' : 'cores'}`],
      ['instruction set', processor.instruction_set ? `${processor.instruction_set}, ${processor.arithmetic}` : 'none'],
      ['memory', formatBytes(diagnosis.memory)],
      ...(listed.length > 0 ? listed : ['no NVIDIA driver']).map((gpu) => ['GPU', gpu]),
      ...cudaRows(diagnosis),
      ['TensorFlow', describeTensorflow(diagnosis)],
      ['sandbox', sandbox.works ? 'works' : `none, and needed only to run a model's code: ${sandbox.problem}`],
      ['MPI', mpi.problem ? `none, and needed only for a run on several ranks: ${mpi.problem}` : mpi.version!],
      ['--device auto', backend === 'cpu' ? device : `${device}, with ${backend === 'cuda' ? 'cuda' : 'TensorFlow'}`],
    ]),
    '',
    ...(problems.length > 0 ? problems.flatMap(({ problem, fix }) => [problem, `  Fix: ${fix}`]) : ['Nothing to fix.']),
  ];
}

export function doctorCommand(): Command {
  return command(
    'doctor',
    'report the processor, memory, GPU, CUDA, TensorFlow, sandbox and MPI, and what to fix',
  ).action(async (flags: CommonFlags) => {
    const { doctor } = await import('../device/doctor.js');
    const { diagnoseSandbox } = await import('../code/diagnose.js');
    const { diagnoseMpi } = await import('../mpi/diagnose.js');
    print(flags, { ...doctor(), sandbox: await diagnoseSandbox(), mpi: diagnoseMpi() }, describeDiagnosis);
  });
}
