// The MPI addon of native/mpi/, which is compiled when it is first needed so that installing rlr needs no MPI.
import { spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { constants } from 'node:os';
import { dirname, join } from 'node:path';
import type { Collectives } from '../device/optimizer.js';
import { messageOf, RunError, UserError } from '../util/errors.js';
import { hashValue } from '../util/hash.js';
import { cachePath, nodeHeaders, packagePath } from '../util/paths.js';

export interface Mpi extends Collectives {
  /** From here on, the process ends with its last words if a rank that it needs is silent for `patienceSeconds`. */
  start(patienceSeconds: number): { rank: number; size: number };
  finish(): void;
  setLastWords(lostRank: number, text: string): void;
  /** Returns at once. Messages from one rank to another arrive in order. */
  send(to: number, bytes: Buffer): void;
  /** Waits until all that was sent is on its way. */
  flush(): void;
  receive(): { from: number; bytes: Buffer } | undefined;
  /** Each waits for the other. */
  sendValues(to: number, values: Float32Array): void;
  receiveValues(from: number, into: Float32Array): void;
}

export const INSTALL_ADVICE =
  'Install Open MPI with its headers (on Debian: apt install openmpi-bin libopenmpi-dev), or set MPICXX to its C++ compiler.';

export const compiler = (): string => process.env.MPICXX || 'mpicxx';

/** The command that MPI's compiler stands for, which tells one installation from another. Undefined without MPI. */
function findMpi(): string | undefined {
  const { status, stdout } = spawnSync(compiler(), ['-show'], { encoding: 'utf8' });
  return status === 0 ? stdout : undefined;
}

/** Ranks that share a cache may all do this at once. */
function compile(source: string, target: string): void {
  const { include_dir: wrappers } = createRequire(import.meta.url)('node-addon-api') as { include_dir: string };
  const draft = `${target}.${randomUUID()}.incomplete`;
  const flags = [
    ...['-std=c++17', '-O1', '-shared', '-fPIC', '-pthread', '-I', nodeHeaders(), '-I', wrappers || '.'],
    ...['-DOMPI_SKIP_MPICXX', '-DNAPI_VERSION=8', '-DNAPI_CPP_EXCEPTIONS'],
    ...(process.platform === 'darwin' ? ['-undefined', 'dynamic_lookup'] : []),
  ];
  mkdirSync(dirname(target), { recursive: true });
  const { status, stderr } = spawnSync(compiler(), [...flags, source, '-o', draft], { encoding: 'utf8' });
  if (status === 0) return renameSync(draft, target);
  rmSync(draft, { force: true });
  const cause = stderr.trim().split('\n').slice(0, 10).join('\n');
  throw new RunError(`${compiler()} could not compile rlr's MPI addon:\n${cause}\n${INSTALL_ADVICE}`);
}

let loaded: Mpi | undefined;

export function loadMpi(): Mpi {
  if (loaded) return loaded;
  const installation = findMpi();
  if (installation === undefined)
    throw new UserError(`several ranks need MPI, but ${compiler()} does not run here. ${INSTALL_ADVICE}`);
  const folder = packagePath('native', 'mpi');
  const sources = readdirSync(folder).map((name) => readFileSync(join(folder, name), 'utf8'));
  const file = cachePath('mpi', `${hashValue([sources, installation, process.arch]).slice(0, 32)}.node`);
  if (!existsSync(file)) compile(join(folder, 'addon.cc'), file);
  const module = { exports: {} };
  try {
    // Open MPI's plug-ins look for its symbols among the global ones.
    process.dlopen(module, file, constants.dlopen.RTLD_NOW | constants.dlopen.RTLD_GLOBAL);
  } catch (error) {
    throw new RunError(`The MPI addon did not load (${messageOf(error)}). Delete ${file} to have it compiled again.`);
  }
  return (loaded = module.exports as Mpi);
}
