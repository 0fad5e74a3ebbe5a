// These tests run on the emulator or, with RLR_CUDA=gpu, on the real GPU.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { cudaAddon } from '../../../dist/device/cuda/addon.js';
import { canEmulate } from '../../../dist/device/cuda/emulator.js';
import { openCuda } from '../../../dist/device/cuda/open.js';
import { needs } from '../../support/needs.js';
import { relativeError } from '../../support/numbers.js';

export const onGpu = process.env.RLR_CUDA === 'gpu';
if (!onGpu) process.env.RLR_CUDA = 'emulate';

export const needsCuda = needs(
  onGpu || (canEmulate() && spawnSync('c++', ['--version']).status === 0),
  'a C++ compiler on Linux and x86-64, for the CUDA emulator',
);

export const withLibrary = process.env.RLR_TEST_OWN_PRODUCTS !== '1';
if (!withLibrary) cudaAddon().suggestAlgorithms = () => 0;

export const PRECISIONS = ['mixed', 'float32'];

/** Runs `exercise` on a device, which must be left holding no more than before but for the rotary tables. */
export async function onCuda(precision, exercise, tableBytes = 0) {
  const device = await openCuda(precision);
  const { gpu } = device.runtime;
  const before = gpu.inUse;
  const result = await exercise(device);
  device.release(device.createParameter(1, 1, 'frozen'));
  assert.ok(gpu.inUse <= before + tableBytes, `${gpu.inUse - before} bytes were left behind`);
  return result;
}

// The most that one rounding can change a number. In float32, a kernel's own arithmetic rounds about 16 times.
const UNIT = { bfloat16: 2 ** -8, float32: 16 * 2 ** -24 };

/** For a result that passed through so many roundings, whose errors add at random. */
export function assertRounded(device, found, wanted, roundings, label = 'the result') {
  const unit = UNIT[device.format];
  const error = relativeError(found, wanted);
  assert.ok(error <= unit * Math.sqrt(roundings), `${label} is off by ${error}, over ${unit * Math.sqrt(roundings)}`);
}
