// Choosing a device, `rlr doctor` and `rlr link-tensorflow`. The driver and the GPU here are stand-ins: a script named
// nvidia-smi, and a binding that only says whether it has a card.
import assert from 'node:assert/strict';
import { chmodSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { chooseCard, mismatch } from '../../dist/device/nvidia.js';
import { tfjsMemory } from '../../dist/device/tfjs/memory.js';
import { memoryBudget, planMemory } from '../../dist/policy/memory.js';
import { TINY, workspace } from '../support/cli.js';
import { scratch } from '../support/scratch.js';

const SMI = `#!/bin/sh
case "$1" in
  *compute_cap*) printf '8.6\\n9.0\\n' ;;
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

/** `binding` is 'gpu', 'cpu', 'broken' or absent. */
function machine({ driver, binding, env }) {
  const folder = scratch({
    'nvidia-smi': driver ? SMI : '#!/bin/sh\nexit 9\n',
    'mock.cjs': ['gpu', 'cpu'].includes(binding) ? bindingMock(binding === 'gpu') : '',
    ...(binding && { 'tfjs_binding.node': 'not a library' }),
  });
  chmodSync(join(folder, 'nvidia-smi'), 0o755);
  const space = workspace(TINY, {
    PATH: `${folder}:${process.env.PATH}`,
    NODE_OPTIONS: `--require ${JSON.stringify(join(folder, 'mock.cjs'))}`,
    RLR_TENSORFLOW: folder,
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
  assert.equal(settings(), false);
});

test('auto takes the emptiest card alone, plans for its memory, and allows TF32 only in mixed precision', async () => {
  const { plan, settings } = machine({ driver: true, binding: 'gpu' });
  const { stdout, stderr } = await plan();
  const { model, memory } = JSON.parse(stdout);
  assert.equal(model.device, 'gpu Large Card tensorflow 2.9.1 tf32');
  assert.equal(memory.budget, 0.8 * 80 * 2 ** 30);
  assert.match(stderr, /2\.9\.1 may have no kernels for the Large Card/);
  assert.deepEqual([settings().CUDA_VISIBLE_DEVICES, settings().TF_FORCE_GPU_ALLOW_GROWTH], ['GPU-bbb', 'true']);

  // Only the last stage asks for it.
  assert.match(JSON.parse((await plan('--set', 'train.precision=float32')).stdout).model.device, / float32$/);
  assert.equal(settings().NVIDIA_TF32_OVERRIDE, '0');
});

test('where TensorFlow cannot use the card, auto warns, gpu is an error, and the doctor says why', async () => {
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
  assert.match(problems[0].problem, /libcudnn\.so\.8/);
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

test('CUDA_VISIBLE_DEVICES chooses or hides the card', () => {
  const cards = ['GPU-aaa', 'GPU-bbb'].map((id) => ({ id, driver: '550.1' }));
  assert.deepEqual(
    ['1,0', 'GPU-a', 'MIG-ccc', '', '-1', '2'].map((visible) => chooseCard(cards, visible)?.id),
    ['GPU-bbb', 'GPU-aaa', 'MIG-ccc', undefined, undefined, undefined],
  );
  assert.equal(mismatch({ capability: 8.6 }, '2.9.1') ?? mismatch({ capability: 9 }, '2.19.1'), undefined);
  assert.match(mismatch({ capability: 12 }, '2.19.1'), /no kernels/);
});

test('however large the card, the plan keeps every tensor below 2^31 elements', () => {
  const config = { family: 'qwen2', biases: {}, layers: 28, width: 3584, heads: 28, kvHeads: 4, headSize: 128 };
  const qwen7b = { ...config, mlpWidth: 18944, vocabulary: 152064 };
  const step = { prompts: 64, repliesPerPrompt: 16, promptTokens: 8000, replyTokens: 8000 };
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
