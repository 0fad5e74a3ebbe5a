// Compiles sets of kernels from native/cuda/ on first use, and keeps the binaries.
import { existsSync, readFileSync, realpathSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DiskError } from '../../util/disk.js';
import { messageOf } from '../../util/errors.js';
import { hashValue } from '../../util/hash.js';
import { cachePath, packagePath } from '../../util/paths.js';
import { publishFolder } from '../../util/publish.js';
import type { Format } from '../types.js';
import { cudaAddon } from './addon.js';
import { CudaUnavailable } from './libraries.js';
import type { CudaLibraries } from './libraries.js';

/** Files of native/cuda/ that are compiled together. */
export interface KernelSet {
  files: string[];
  defines: Record<string, number>;
}

const GENERAL = ['activation', 'forest', 'head', 'norm', 'optimizer', 'product', 'rows', 'truncate'];

export const generalKernels = (format: Format): KernelSet => ({
  files: GENERAL.map((name) => `${name}.cu`),
  defines: { FLOAT32: Number(format === 'float32') },
});

/** `head` is the padded size of a head. */
export const attentionKernels = (format: Format, head: number): KernelSet => ({
  files: ['attention.cu', 'attention-backward.cu'],
  defines: { ...generalKernels(format).defines, HEAD: head },
});

export interface Toolchain {
  /** Where its binaries are kept. */
  folder: string;
  /** All that decides a binary, besides the source. */
  identity: unknown;
  compile(set: KernelSet, binary: string): Promise<void>;
}

export const kernelPath = (...parts: string[]): string => packagePath('native', 'cuda', ...parts);

export const sourceOf = ({ files, defines }: KernelSet): string =>
  [
    ...Object.entries(defines).map(([name, value]) => `#define ${name} ${value}\n`),
    ...files.map((file) => `#include "${file}"\n`),
  ].join('');

/** The text of some files, and of every header that they include in quotes. */
export function withHeaders(files: readonly string[], texts = new Map<string, string>()): Map<string, string> {
  for (const file of files) {
    if (texts.has(file)) continue;
    texts.set(file, readFileSync(file, 'utf8'));
    const included = [...texts.get(file)!.matchAll(/^#include "(.+)"/gm)].map(([, name]) => join(file, '..', name!));
    withHeaders(included, texts);
  }
  return texts;
}

/** The folder that `make` fills, unless it is there already. Of several processes, the first to finish stands. */
export async function cachedFolder(folder: string, make: (draft: string) => Promise<void>): Promise<string> {
  if (existsSync(folder)) return folder;
  try {
    await publishFolder(folder, make, `${folder}.${crypto.randomUUID()}.incomplete`);
  } catch (error) {
    if (!existsSync(folder)) throw error;
  }
  return folder;
}

export const BINARY = 'kernels.bin';

/** Returns a folder that holds the set's BINARY. */
export function compiled(toolchain: Toolchain, set: KernelSet): Promise<string> {
  const texts = withHeaders([...set.files, 'instructions.h'].map((file) => kernelPath(file)));
  const key = hashValue([toolchain.identity, set, [...texts.values()]]).slice(0, 24);
  return cachedFolder(join(toolchain.folder, key), (draft) => toolchain.compile(set, join(draft, BINARY)));
}

/** Replaces the BINARY in a folder that `compiled` gave, in one step, since other processes may be reading it. */
export async function compileAgain(toolchain: Toolchain, set: KernelSet, folder: string): Promise<void> {
  const fresh = `${folder}.${crypto.randomUUID()}`;
  await publishFolder(fresh, (draft) => toolchain.compile(set, join(draft, BINARY)));
  try {
    renameSync(join(fresh, BINARY), join(folder, BINARY));
  } catch (error) {
    throw new DiskError(folder, error);
  } finally {
    rmSync(fresh, { recursive: true });
  }
}

/** With no contraction, so that a formula rounds alike in every kernel that holds it. */
export const nvrtcOptions = (capability: number): string[] => [
  `--gpu-architecture=sm_${capability}`,
  `--include-path=${kernelPath()}`,
  '--std=c++17',
  '--device-as-default-execution-space',
  '--fmad=false',
  '--generate-line-info',
];

export function nvrtcToolchain(libraries: Omit<CudaLibraries, 'cublasLt'>, capability: number): Toolchain {
  const { nvrtc, nvrtcBuiltins, major } = libraries;
  const options = nvrtcOptions(capability);
  return {
    folder: cachePath('kernels'),
    identity: [realpathSync(nvrtc), statSync(nvrtc).size, options],
    async compile(set, binary) {
      try {
        cudaAddon().openCompiler(nvrtcBuiltins, nvrtc);
        writeFileSync(binary, (await cudaAddon().compile(sourceOf(set), options)).binary);
      } catch (error) {
        const problem = `${nvrtc} did not compile the kernels for sm_${capability}: ${messageOf(error).trim()}`;
        const newer = major === 12 ? 'Blackwell needs 12.8 or later' : 'it may be older than this GPU';
        throw new CudaUnavailable(problem, `Name a newer NVRTC in RLR_CUDA_LIBS: ${newer}.`);
      }
    },
  };
}
