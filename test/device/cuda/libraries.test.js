import assert from 'node:assert/strict';
import { chmodSync, symlinkSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { test } from 'node:test';
import { findLibraries } from '../../../dist/device/cuda/libraries.js';
import { UserError } from '../../../dist/util/errors.js';
import { scratch } from '../../support/scratch.js';

const empty = (folder, ...names) => Object.fromEntries(names.map((name) => [join(folder, name), '']));
const nvrtc = (folder, major) => empty(folder, `libnvrtc.so.${major}`, `libnvrtc-builtins.so.${major}.1`);
const cublas = (folder, major) => empty(folder, `libcublasLt.so.${major}`);
const both = (folder, major) => ({ ...nvrtc(folder, major), ...cublas(folder, major) });

/** With nothing in the environment but `variables`. */
function find(driverVersion, variables) {
  const { env } = process;
  process.env = { PATH: scratch(), RLR_CACHE: '/the/cache', ...variables };
  try {
    return findLibraries(driverVersion);
  } finally {
    process.env = env;
  }
}

function refusal(driverVersion, files) {
  try {
    find(driverVersion, { RLR_CUDA_LIBS: scratch(files), CUDA_HOME: scratch(both('lib64', 13)) });
  } catch (error) {
    assert.ok(error instanceof UserError);
    assert.equal(error.message, `${error.problem} ${error.fix}`);
    return error;
  }
  assert.fail('it found libraries');
}

test('the newest version that is whole and that the driver supports is taken', () => {
  const twelve = scratch({ ...nvrtc('nvidia/cuda_nvrtc/lib', 12), ...cublas('nvidia/cublas/lib', 12) });
  const RLR_CUDA_LIBS = [twelve, scratch(both('.', 13))].join(delimiter);
  assert.equal(find(13000, { RLR_CUDA_LIBS }).major, 13);
  assert.equal(find(14010, { RLR_CUDA_LIBS }).major, 13);
  assert.deepEqual(find(12080, { RLR_CUDA_LIBS }), {
    major: 12,
    nvrtc: join(twelve, 'nvidia/cuda_nvrtc/lib/libnvrtc.so.12'),
    nvrtcBuiltins: join(twelve, 'nvidia/cuda_nvrtc/lib/libnvrtc-builtins.so.12.1'),
    cublasLt: join(twelve, 'nvidia/cublas/lib/libcublasLt.so.12'),
  });
  assert.equal(find(13000, { RLR_CUDA_LIBS: [scratch(nvrtc('.', 13)), twelve].join(delimiter) }).major, 12);
});

test("a toolkit comes before the library path, that before Python's wheels, and those before conda", () => {
  const site = scratch(both('nvidia/cu13/lib', 13));
  const python = scratch({ 'bin/python': `#!/bin/sh\necho\necho ${site}\n` });
  chmodSync(join(python, 'bin/python'), 0o755);
  const places = [
    ['CUDA_HOME', scratch(both('lib64', 13))],
    ['CUDA_PATH', scratch(both('targets/x86_64-linux/lib', 13))],
    ['LD_LIBRARY_PATH', scratch(both('.', 13))],
    ['VIRTUAL_ENV', python, site],
    ['PATH', join(python, 'bin'), site],
    ['CONDA_PREFIX', scratch(both('lib', 13))],
  ];
  for (const [index, [name, value, expected = value]] of places.entries()) {
    const found = find(13000, Object.fromEntries(places.slice(index)));
    assert.ok(found.nvrtc.startsWith(expected) && found.cublasLt.startsWith(expected), `${name}: ${found.nvrtc}`);
  }
});

test('the builtins are those of the NVRTC that the link points to', () => {
  const builtins = ['12.4', '12.4.127', '12.40', '12.8'].map((version) => `libnvrtc-builtins.so.${version}`);
  const folder = scratch(empty('.', 'libnvrtc.so.12.4.127', 'libcublasLt.so.12', ...builtins));
  symlinkSync('libnvrtc.so.12.4.127', join(folder, 'libnvrtc.so.12'));
  assert.equal(find(12080, { RLR_CUDA_LIBS: folder }).nvrtcBuiltins, join(folder, builtins[0]));
});

test('what is missing is named, with the command that gets it for this driver', () => {
  const install = "pip install --target '/the/cache/cuda' --upgrade --no-deps";
  const neither = refusal(13000, {});
  assert.match(neither.problem, /NVRTC .* or cuBLASLt .* in RLR_CUDA_LIBS/);
  assert.ok(neither.fix.endsWith(`${install} 'nvidia-cuda-nvrtc>=13,<13.1' 'nvidia-cublas>=13,<13.1'`));
  const one = refusal(12040, { ...nvrtc('.', 12), ...both('.', 13) });
  assert.match(one.problem, /^Cannot find cuBLASLt \(libcublasLt.so.12\) in/);
  assert.ok(one.fix.endsWith(`${install} 'nvidia-cuda-nvrtc-cu12>=12,<12.5' 'nvidia-cublas-cu12>=12,<12.5'`));
  assert.match(refusal(13000, empty('.', 'libnvrtc.so.13', 'libcublasLt.so.13')).problem, /NVRTC.*builtins\) in/);
  assert.match(refusal(14020, {}).fix, /nvidia-cublas>=13,<14.0/);
  assert.match(refusal(11080, both('.', 12)).message, /supports CUDA 11.8.*525 or later/);
});
