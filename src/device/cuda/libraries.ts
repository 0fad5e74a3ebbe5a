// Where NVRTC, cuBLASLt and NCCL are. They are opened at run time, so rlr installs without CUDA.
import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { machine } from 'node:os';
import { delimiter, dirname, isAbsolute, join, resolve } from 'node:path';
import { UserError } from '../../util/errors.js';
import { cachePath } from '../../util/paths.js';

export interface CudaLibraries {
  major: 12 | 13;
  nvrtc: string;
  /** NVRTC asks for this by name alone, so it has to be opened first. */
  nvrtcBuiltins: string;
  cublasLt: string;
}

type Major = CudaLibraries['major'];
type Nvrtc = Pick<CudaLibraries, 'nvrtc' | 'nvrtcBuiltins'>;

/** Why the CUDA device cannot run here, and what to do about it. Each is a sentence. */
export class CudaUnavailable extends UserError {
  constructor(
    override readonly problem: string,
    readonly fix: string,
  ) {
    super(`${problem} ${fix}`);
  }
}

export const DRIVER_ADVICE = "Install NVIDIA's driver, version 525 or later. On Ubuntu: sudo ubuntu-drivers install";

const WHEELS = { 13: ['nvidia-cuda-nvrtc', 'nvidia-cublas'], 12: ['nvidia-cuda-nvrtc-cu12', 'nvidia-cublas-cu12'] };
const WHEEL_FOLDERS = ['cu13', 'cuda_nvrtc', 'cublas', 'nccl'].map((name) => join('nvidia', name, 'lib'));

/** Such as 13.0, for the 13000 of cuDriverGetVersion. */
export const cudaVersionName = (version: number): string => `${Math.floor(version / 1000)}.${(version % 1000) / 10}`;

const split = (list = ''): string[] => list.split(delimiter).filter(Boolean);

/** The highest version first. A folder that cannot be read holds nothing. */
function entriesStarting(folder: string, prefix: string): string[] {
  try {
    const names = readdirSync(folder).filter((name) => name.startsWith(prefix));
    return names.sort((a, b) => b.localeCompare(a, 'en', { numeric: true })).map((name) => join(folder, name));
  } catch {
    return [];
  }
}

function pythonPackageFolders(): string[] {
  const active = [process.env.VIRTUAL_ENV, process.env.CONDA_PREFIX].flatMap((root) => split(root));
  return [...active.map((root) => join(root, 'bin', 'python')), 'python3', 'python'].flatMap((python) => {
    const code = 'import sys; print("\\n".join(sys.path))';
    const { status, stdout } = spawnSync(python, ['-c', code], { encoding: 'utf8', timeout: 10_000 });
    return status === 0 ? stdout.split('\n').filter(isAbsolute) : [];
  });
}

function usualPlaces(): string[] {
  const { CUDA_HOME, CUDA_PATH, LD_LIBRARY_PATH, CONDA_PREFIX } = process.env;
  return [
    ...[CUDA_HOME, CUDA_PATH, LD_LIBRARY_PATH].flatMap((list) => split(list)),
    ...pythonPackageFolders(),
    ...split(CONDA_PREFIX),
    ...entriesStarting('/usr/local', 'cuda'),
    '/opt/cuda',
    `/usr/lib/${machine()}-linux-gnu`,
    '/usr',
    '/usr/local',
    cachePath('cuda'),
  ];
}

/** In the order of the search. A place is a folder of libraries, an installation's root, or where pip put wheels. */
function libraryFolders(): string[] {
  const named = split(process.env.RLR_CUDA_LIBS);
  return (named.length > 0 ? named : usualPlaces()).flatMap((place) => [
    ...['.', 'lib64', 'lib', ...WHEEL_FOLDERS].map((inner) => resolve(place, inner)),
    ...entriesStarting(resolve(place, 'targets'), '').map((target) => join(target, 'lib')),
  ]);
}

const copiesOf = (name: string, folders: string[]): string[] =>
  folders.map((folder) => join(folder, name)).filter((file) => existsSync(file));

/** The first NVRTC that has its builtins beside it. Those must be of its minor version, where its name tells that. */
export function findNvrtc(major: Major, folders = libraryFolders()): Nvrtc | undefined {
  for (const nvrtc of copiesOf(`libnvrtc.so.${major}`, folders)) {
    const real = realpathSync(nvrtc);
    const minor = /\.so\.\d+\.(\d+)/.exec(real)?.[1] ?? '\\d+';
    const suits = (file: string) => new RegExp(`\\.so\\.${major}\\.${minor}$`).test(file) && existsSync(file);
    const beside = [nvrtc, real].flatMap((file) => entriesStarting(dirname(file), 'libnvrtc-builtins.so.'));
    const nvrtcBuiltins = beside.find(suits);
    if (nvrtcBuiltins) return { nvrtc, nvrtcBuiltins };
  }
  return undefined;
}

/** Only several ranks use it, and they can do without. */
export const findNccl = (): string | undefined => copiesOf('libnccl.so.2', libraryFolders())[0];

/** Both wheels, since pip replaces the folder that they share. Neither is newer than the driver. */
function installCommand(major: Major, driverVersion: number): string {
  const below = cudaVersionName(Math.min(driverVersion + 10, (major + 1) * 1000));
  const wheels = WHEELS[major].map((name) => `'${name}>=${major},<${below}'`);
  const target = cachePath('cuda').replaceAll("'", "'\\''");
  return `pip install --target '${target}' --upgrade --no-deps ${wheels.join(' ')}`;
}

export function requireDriver(driverVersion: number): void {
  if (driverVersion >= 12000) return;
  const problem = `The NVIDIA driver supports CUDA ${cudaVersionName(driverVersion)}, and rlr needs 12.0 or later.`;
  throw new CudaUnavailable(problem, 'Install version 525 or later of the driver.');
}

/** Of the newest major version that is here whole and that the driver supports. */
export function findLibraries(driverVersion: number): CudaLibraries {
  requireDriver(driverVersion);
  const majors = ([13, 12] as const).filter((major) => driverVersion >= major * 1000);
  const newest = majors[0]!;
  const folders = libraryFolders();
  const missing: string[] = [];
  for (const major of majors) {
    const nvrtc = findNvrtc(major, folders);
    const [cublasLt] = copiesOf(`libcublasLt.so.${major}`, folders);
    if (nvrtc && cublasLt) return { major, ...nvrtc, cublasLt };
    if (major !== newest) continue;
    if (!nvrtc) missing.push(`NVRTC (libnvrtc.so.${major}, with its builtins)`);
    if (!cublasLt) missing.push(`cuBLASLt (libcublasLt.so.${major})`);
  }
  const named = process.env.RLR_CUDA_LIBS;
  const problem = `Cannot find ${missing.join(' or ')}${named ? ` in RLR_CUDA_LIBS (${named})` : ''}.`;
  const command = installCommand(newest, driverVersion);
  throw new CudaUnavailable(problem, `${named ? 'Unset that, and if need be run' : 'Run'}: ${command}`);
}
