// Compiles every CUDA kernel with the real NVRTC, which needs no GPU: node scripts/compile-kernels.js [12 | 13]
// It fails on a warning, and where a kernel of the usual models spills registers.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { cudaAddon } from '../dist/device/cuda/addon.js';
import { attentionKernels, generalKernels, nvrtcOptions, sourceOf } from '../dist/device/cuda/compile.js';
import { deltaRuleKernels } from '../dist/device/cuda/delta-rule.js';
import { expertKernels } from '../dist/device/cuda/experts.js';
import { signaturesOf } from '../dist/device/cuda/kernels.js';
import { findNvrtc } from '../dist/device/cuda/libraries.js';
import { policyKernelSet } from '../dist/device/cuda/policy.js';
import { recurrentKernels } from '../dist/device/cuda/recurrent.js';

const CAPABILITIES = [80, 90, 120];
// A few bytes may be saved around a slow path, such as that of a division.
const TOLERATED_SPILL = 64;
const USUAL = [
  generalKernels('bfloat16'),
  policyKernelSet,
  deltaRuleKernels('bfloat16'),
  expertKernels('bfloat16'),
  recurrentKernels('bfloat16'),
  ...[64, 128].map((head) => attentionKernels('bfloat16', head)),
];
const OTHERS = [generalKernels('float32'), attentionKernels('bfloat16', 256), attentionKernels('float32', 64)];

async function compile(major, capability, set) {
  const label = `NVRTC ${major}, sm_${capability}, ${set.files[0]} ${JSON.stringify(set.defines)}`;
  const { log } = await cudaAddon().compile(sourceOf(set), [...nvrtcOptions(capability), '--ptxas-options=-v']);
  assert.doesNotMatch(log, /warning/, `${label}:\n${log}`);
  const spills = new Map(
    [...log.matchAll(/properties for (\w+)\s.*?(\d+) bytes spill stores/gs)].map(([, name, bytes]) => [
      name,
      Number(bytes),
    ]),
  );
  for (const { name } of signaturesOf(set)) {
    assert.ok(spills.has(name), `${label} lacks ${name}`);
    assert.ok(
      !USUAL.includes(set) || spills.get(name) <= TOLERATED_SPILL,
      `${label}: ${name} spills ${spills.get(name)} bytes`,
    );
  }
  console.log(`${label}: ${spills.size} kernels, at most ${Math.max(...spills.values())} bytes spilt`);
}

const major = Number(process.argv[2]);
if (major) {
  const found = findNvrtc(major);
  assert.ok(found, `no NVRTC ${major} was found: name its folder in RLR_CUDA_LIBS`);
  cudaAddon().openCompiler(found.nvrtcBuiltins, found.nvrtc);
  const sets = [...USUAL, ...OTHERS];
  await Promise.all(CAPABILITIES.flatMap((capability) => sets.map((set) => compile(major, capability, set))));
} else {
  // A process holds one NVRTC.
  for (const each of ['12', '13']) execFileSync(process.execPath, [import.meta.filename, each], { stdio: 'inherit' });
}
