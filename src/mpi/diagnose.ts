// What `rlr doctor` says of MPI.
import { spawnSync } from 'node:child_process';
import { messageOf } from '../util/errors.js';
import { nodeHeaders } from '../util/paths.js';
import { compiler, INSTALL_ADVICE } from './addon.js';

export interface MpiDiagnosis {
  /** Such as `Open MPI 4.1.4`. */
  version: string | null;
  /** Why the addon cannot be compiled. */
  problem: string | null;
}

const TRIAL = `#define OMPI_SKIP_MPICXX
#include <mpi.h>
rlr_version OMPI_MAJOR_VERSION OMPI_MINOR_VERSION OMPI_RELEASE_VERSION
`;

export function diagnoseMpi(): MpiDiagnosis {
  const options = { input: TRIAL, encoding: 'utf8', maxBuffer: 2 ** 26 } as const;
  const { status, stdout } = spawnSync(compiler(), ['-E', '-P', '-x', 'c++', '-'], options);
  if (status !== 0) {
    const cause = status === null ? 'does not run here' : 'finds no mpi.h';
    return { version: null, problem: `${compiler()} ${cause}. ${INSTALL_ADVICE}` };
  }
  const numbers = /rlr_version\s+(\d+)\s+(\d+)\s+(\d+)/.exec(stdout)?.slice(1);
  const version = numbers ? `Open MPI ${numbers.join('.')}` : 'not Open MPI, and so untested';
  try {
    nodeHeaders();
    return { version, problem: null };
  } catch (error) {
    return { version, problem: messageOf(error) };
  }
}
