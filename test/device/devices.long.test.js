// Choosing a device, `rlr doctor` and `rlr link-tensorflow`. The driver and the GPU here are stand-ins: a script named
// nvidia-smi, a binding that only says whether it has a GPU, and a CUDA addon that fails in a chosen way.
import assert from 'node:assert/strict';
import { chmodSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { canEmulate } from '../../dist/device/cuda/emulator.js';
import { chooseGpu, hasNvidiaHardware, mismatch } from '../../dist/device/nvidia.js';
import { tfjsMemory } from '../../dist/device/tfjs/memory.js';
import { memoryBudget, planMemory } from '../../dist/policy/memory.js';
import { TINY, workspace } from '../support/cli.js';
import { needs } from '../support/needs.js';
import { scratch } from '../support/scratch.js';

const SMI = `#!/bin/sh
case "$1" in
  *compute_cap*) printf '8.6\\n%s\\n' "\${CAPABILITY:-9.0}" ;;
  *) printf 'GPU-aaa, 550.1, 12288, 100, Small Card\\nGPU-bbb, 550.1, 81920, 81000, Large Card\\n' ;;
esac
`;

// Loading the binding records its settings. It holds no tensors, which suffices for planning and for the doctor's sum.
const bindingMock = (gpu) => `
const { writeFileSync } = require('node:fs');
const native = require.extensions['.node'];
require.extensions['.node'] = (module, file) => {
  if (!file.endsWith('tfjs_binding.node')) return native(module, file);
  writeFileSync(__dirname + '/loaded.json', JSON.stringify(process.env));
  if (!${gpu}) console.error("W dso_loader.cc:64] Could not load dynamic library 'libcudnn.so.8'");
  module.exports = {
    TF_Version: '2.9.1', isUsingGpuDevice: () => ${gpu}, createTensor: () => 0, deleteTensor() {},
    executeOp: () => [{ id: 0, shape: [2, 2] }], tensorDataSync: () => [149, 709],
  };
};`;

// `changes` is code for methods that replace those of the addon, `real`.
const cudaMock = (changes) => `
const unchanged = require.extensions['.node'];
require.extensions['.node'] = (module, file) => {
  unchanged(module, file);
  const real = module.exports;
  if (file.endsWith('cuda.node')) module.exports = Object.setPrototypeOf({ ${changes} }, real);
};`;
const NO_DRIVER = "openDriver() { throw new Error('libcuda.so.1: cannot open shared object file'); }";
const EMULATE = { RLR_CUDA: 'emulate' };
const needsEmulator = needs(canEmulate(), 'Linux on x86-64, for the emulator');

/** `binding` is 'gpu', 'cpu', 'broken' or absent. With `preload`, starting again for its sake ends with exit code 77. */
function machine({ driver, binding, preload, env, cuda = env?.RLR_CUDA ? '' : NO_DRIVER }) {
  const restart =
    "require.cache[__dirname + '/restart.node'] = { loaded: true, exports: { restart: () => process.exit(77) } };";
  const folder = scratch({
    'nvidia-smi': driver ? SMI : '#!/bin/sh\nexit 9\n',
    'mock.cjs': [['gpu', 'cpu'].includes(binding) ? bindingMock(binding === 'gpu') : '', cudaMock(cuda), restart].join(
      '\n',
    ),
    ...(binding && { 'tfjs_binding.node': 'not a library' }),
    ...(preload && { 'link.json': JSON.stringify({ preload: import.meta.filename }), 'restart.node': '' }),
  });
  chmodSync(join(folder, 'nvidia-smi'), 0o755);
  const space = workspace(TINY, {
    PATH: `${folder}:${process.env.PATH}`,
    NODE_OPTIONS: `--require ${JSON.stringify(join(folder, 'mock.cjs'))}`,
    RLR_TENSORFLOW: folder,
    RLR_CUDA: undefined,
    RLR_CUDA_LIBS: folder,
    CUDA_VISIBLE_DEVICES: undefined,
    NVIDIA_TF32_OVERRIDE: undefined,
    ...env,
  });
  const loaded = join(folder, 'loaded.json');
  return {
    ...space,
    plan: (...flags) => space.run('train', 'tiny.yaml', '--dry-run', '--json', ...flags),
    settings: () => existsSync(loaded) && JSON.parse(readFileSync(loaded, 'utf8')),
  };
}

const realDriver = existsSync('/dev/nvidiactl') ? { skip: 'needs a machine without an NVIDIA driver' } : {};

test('without a driver, auto never loads TensorFlow, and gpu is an error', realDriver, async () => {
  const { plan, settings } = machine({ binding: 'gpu' });
  assert.match(JSON.parse((await plan()).stdout).model.device, /^cpu /);
  const { code, stderr } = await plan('--device', 'gpu');
  assert.equal(code, 2);
  assert.match(stderr, /no NVIDIA driver/);
  assert.match(
    (await plan('--device', 'cuda')).stderr,
    /error: The NVIDIA driver did not start[^]*--device cpu, or see `rlr doctor`/,
  );
  assert.equal(settings(), false);
});

test('auto takes the emptiest GPU alone, plans for its memory, and allows TF32 only in mixed precision', async () => {
  const { plan, settings } = machine({ driver: true, binding: 'gpu' });
  const { stdout, stderr } = await plan();
  const { model, memory } = JSON.parse(stdout);
  assert.equal(model.device, 'gpu Large Card tensorflow 2.9.1 tf32');
  assert.equal(memory.budget, 0.8 * 80 * 2 ** 30);
  assert.match(stderr, /Running on TensorFlow, because cuda cannot run. The NVIDIA driver did not start/);
  assert.match(stderr, /2\.9\.1 may have no kernels for the Large Card/);
  assert.deepEqual([settings().CUDA_VISIBLE_DEVICES, settings().TF_FORCE_GPU_ALLOW_GROWTH], ['GPU-bbb', 'true']);

  // Only the last stage asks for it.
  assert.match(JSON.parse((await plan('--set', 'train.precision=float32')).stdout).model.device, / float32$/);
  assert.equal(settings().NVIDIA_TF32_OVERRIDE, '0');
});

test('where TensorFlow cannot use the GPU, auto warns, gpu is an error, and the doctor says why', async () => {
  const { plan, json } = machine({ driver: true, binding: 'cpu' });
  const auto = await plan();
  assert.match(JSON.parse(auto.stdout).model.device, /^cpu /);
  assert.match(auto.stderr, /Running on the processor, because .*cannot use the Large Card/);
  assert.equal((await plan('--device', 'gpu')).code, 2);
  const { device, gpus, problems } = await json('doctor');
  assert.equal(device, 'cpu');
  assert.deepEqual(
    gpus.map(({ memory, compute_capability, chosen }) => [memory / 2 ** 30, compute_capability, chosen]),
    [
      [12, 8.6, false],
      [80, 9, true],
    ],
  );
  assert.match(problems[0].problem, /driver did not start/);
  assert.match(problems[1].problem, /libcudnn\.so\.8/);
});

test('a damaged binding is reported, and a wrong folder is refused', async () => {
  const { plan, run } = machine({ driver: true, binding: 'broken' });
  const { code, stderr } = await plan('--device', 'gpu');
  assert.equal(code, 2);
  assert.match(stderr, /TensorFlow did not load.*rlr link-tensorflow/);
  assert.match((await run('doctor')).stdout, /TensorFlow does not work: .*\n {2}Fix: .*link-tensorflow/);
  const refused = await run('link-tensorflow', '.');
  assert.equal(refused.code, 2);
  assert.match(refused.stderr, /has no lib\/libtensorflow\.so|only on Linux/);
});

test(
  'where cuda runs, auto takes it, and TensorFlow is neither loaded nor started again for',
  needsEmulator,
  async () => {
    const { plan, settings } = machine({ driver: true, binding: 'gpu', preload: true, env: EMULATE });
    assert.match(JSON.parse((await plan()).stdout).model.device, /^cuda .* bfloat16$/);
    assert.equal(settings(), false);
    assert.equal((await plan('--device', 'tfjs')).code, 77);
    const without = machine({ driver: true, binding: 'gpu', preload: true });
    assert.deepEqual([(await without.plan()).code, (await without.plan('--device', 'cuda')).code], [77, 2]);
  },
);

test('the doctor tries cuda, and does not miss TensorFlow if it works', needsEmulator, async () => {
  const { device, backend, cuda, problems } = await machine({ driver: true, env: EMULATE }).json('doctor');
  assert.deepEqual([device, backend, cuda.works, cuda.emulated], ['gpu', 'cuda', true, true]);
  assert.deepEqual(
    problems.filter(({ problem }) => !problem.includes('RLR_ISA')),
    [],
  );
});

const OBSTACLES = {
  'an old driver': { cuda: 'openDriver: () => 11080', problem: /supports CUDA 11\.8/, fix: /525 or later/ },
  'missing libraries': {
    cuda: "openDriver: () => 12040, gpuName: () => 'Large Card', capability: () => 90",
    problem: /NVRTC .* or cuBLASLt/,
    fix: /pip install .*-cu12/,
  },
  'a GPU before Ampere': { env: { CAPABILITY: '7.5' }, problem: /Large Card is older than Ampere/, fix: /TensorFlow/ },
  'kernels that compute wrongly': {
    env: EMULATE,
    // With another version of cuBLASLt, the kernels are checked anew.
    cuda: `openProducts: (path) => real.openProducts(path) + 1,
      finishRead: (read, to) => real.finishRead(read, to) && (to[0] += 100, true)`,
    problem: /kernels .* are refused/,
    fix: /RLR_CUDA_LIBS/,
  },
};

for (const [name, { problem, fix, ...setup }] of Object.entries(OBSTACLES)) {
  test(
    `${name}: auto says so and takes cpu, and the doctor gives the fix`,
    setup.env === EMULATE ? needsEmulator : {},
    async () => {
      const { plan, json } = machine({ driver: true, ...setup });
      const [{ stdout, stderr }, { device, cuda, problems }] = await Promise.all([plan(), json('doctor')]);
      assert.match(JSON.parse(stdout).model.device, /^cpu /);
      assert.match(stderr, new RegExp(`Running on the processor, because .*${problem.source}.*${fix.source}`));
      assert.deepEqual([device, cuda.works], ['cpu', false]);
      assert.match(problems.at(-1).problem, problem);
      assert.match(problems.at(-1).fix, new RegExp(fix.source, 'i'));
    },
  );
}

test('the doctor outlives a driver that crashes', async () => {
  const { run } = machine({ driver: true, cuda: "openDriver: () => process.kill(process.pid, 'SIGKILL')" });
  const { code, stdout } = await run('doctor');
  assert.equal(code, 0);
  assert.match(stdout, /CUDA +cannot run[^]*trial of the CUDA device ended with SIGKILL/);
});

test('a GPU is seen without its driver', () => {
  const slot = (vendor, kind) => hasNvidiaHardware(scratch({ 'a/vendor': `${vendor}\n`, 'a/class': `${kind}\n` }));
  assert.deepEqual(
    [slot('0x10de', '0x030200'), slot('0x10de', '0x040300'), slot('0x1002', '0x030000')],
    [true, false, false],
  );
});

test('CUDA_VISIBLE_DEVICES chooses or hides the GPU', () => {
  const gpus = ['GPU-aaa', 'GPU-bbb'].map((id) => ({ id, driver: '550.1' }));
  assert.deepEqual(
    ['1,0', 'GPU-a', 'MIG-ccc', '', '-1', '2'].map((visible) => chooseGpu(gpus, visible)?.id),
    ['GPU-bbb', 'GPU-aaa', 'MIG-ccc', undefined, undefined, undefined],
  );
  assert.equal(mismatch({ capability: 8.6 }, '2.9.1') ?? mismatch({ capability: 9 }, '2.19.1'), undefined);
  assert.match(mismatch({ capability: 12 }, '2.19.1'), /no kernels/);
});

test('however large the GPU, the plan keeps every tensor below 2^31 elements', () => {
  const config = { family: 'qwen2', biases: {}, layers: 28, width: 3584, heads: 28, kvHeads: 4, headSize: 128 };
  const qwen7b = { ...config, mlpWidth: 18944, vocabulary: 152064 };
  const step = { prompts: 64, completionsPerPrompt: 16, promptTokens: 8000, completionTokens: 8000 };
  const memory = tfjsMemory(2 ** 25, { bytes: 1e13 });
  const elementsOf = (own) => {
    const { limits } = planMemory(
      qwen7b,
      { training: step, generations: [step], frozenCopies: 0 },
      { budget: memoryBudget(undefined, memory), memory: { ...memory, ...own } },
    );
    return [limits.largestMicroBatch * 2 * 18944, limits.cacheTokens * 2 * 4 * 128];
  };
  assert.ok(elementsOf({ largestTensor: undefined }).every((elements) => elements >= 2 ** 31));
  assert.ok(elementsOf({}).every((elements) => elements < 2 ** 31));
  assert.throws(() => memoryBudget(undefined, { gpu: {} }), /Set train\.memory/);
});
