// RLR_CUDA=emulate: builds native/emulator/, which stands in for NVIDIA's libraries, and compiles kernels for it.
import { execFile } from 'node:child_process';
import { existsSync, writeFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { hashValue } from '../../util/hash.js';
import { packagePath } from '../../util/paths.js';
import { cachedFolder, kernelPath, sourceOf, withHeaders } from './compile.js';
import type { Toolchain } from './compile.js';
import { signaturesOf } from './kernels.js';
import { CudaUnavailable } from './libraries.js';

const FLAGS =
  '-std=gnu++20 -shared -fPIC -march=native -ffp-contract=off -fno-strict-aliasing -fno-math-errno -Wno-psabi';
const SANITIZERS = ['-O1', '-g1', '-fsanitize=address,undefined', '-fno-sanitize-recover=all'];

const emulatorPath = (...parts: string[]): string => packagePath('native', 'emulator', ...parts);

export const canEmulate = (): boolean =>
  existsSync(emulatorPath()) && `${process.platform} ${process.arch}` === 'linux x64';

export async function buildEmulator(): Promise<{ library: string; toolchain: Toolchain }> {
  if (!canEmulate())
    throw new CudaUnavailable('The emulator needs a clone of rlr, on Linux and x86-64.', 'Unset RLR_CUDA.');
  const sanitized = process.env.RLR_EMULATE_SANITIZE === '1';
  const build = async (level: string, ...words: string[]): Promise<void> =>
    void (await promisify(execFile)('c++', [...FLAGS.split(' '), ...(sanitized ? SANITIZERS : [level]), ...words]));

  const sources = ['driver.cc', 'nccl.cc', 'products.cc', 'threads.cc'].map((file) => emulatorPath(file));
  const texts = [...withHeaders([...sources, emulatorPath('instructions.h')]).values()];
  const identity = hashValue([texts, FLAGS, sanitized, cpus()[0]?.model]).slice(0, 24);
  const folder = packagePath('native', 'build', 'emulator');
  const library = join(folder, identity, 'emulator.so');
  await cachedFolder(join(folder, identity), (draft) => build('-O3', ...sources, '-o', join(draft, 'emulator.so')));

  const compile: Toolchain['compile'] = (set, binary) => {
    const entries = signaturesOf(set).map(({ name, kinds }) => `ENTRY(${name}, ${kinds.length})\n`);
    writeFileSync(`${binary}.cc`, sourceOf(set) + entries.join(''));
    return build('-O2', `-I${emulatorPath()}`, `-I${kernelPath()}`, `${binary}.cc`, library, '-o', binary);
  };
  return { library, toolchain: { folder, identity: [identity, library], compile } };
}
