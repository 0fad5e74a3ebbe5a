import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { test } from 'node:test';
import { CpuDevice } from '../../../dist/device/cpu/cpu-device.js';
import { range } from '../../../dist/util/collections.js';
import { needsPeers, peerPython, root } from '../../support/needs.js';
import { relativeError } from '../../support/numbers.js';
import { ADAM, train } from '../moments-suite.js';
import { randomFloats } from '../twins.js';

test("8-bit AdamW is bitsandbytes', but for the two cases in which it differs on purpose", needsPeers(), async (t) => {
  const [size, rare] = [3 * 1451, 7];
  const start = new Float32Array(size);
  // Each block's largest moment is positive: bitsandbytes holds a negative one 0.7% short.
  const gradients = range(20).map((step) =>
    randomFloats(size, step).map((value, at) =>
      at === rare ? 2e-4 * (step === 0) : at % 256 === 0 ? 3 : (value + 0.3 * Math.sign(value)) / 10 ** (at % 3),
    ),
  );
  const input = JSON.stringify({ adam: ADAM, start: [...start], gradients: gradients.map((one) => [...one]) });
  const options = { input, env: { ...process.env, HF_HUB_OFFLINE: '1' } };
  const theirs = JSON.parse(execFileSync(peerPython, [join(root, 'test/peers/adamw_8bit_peer.py')], options));
  const device = new CpuDevice('float32');
  const [ours, exact] = [await train(device, start, gradients), await train(device, start, gradients, { bits: 32 })];
  for (const slot of Object.keys(theirs)) {
    const errorOf = (own) => relativeError([...own[slot]].toSpliced(rare, 1), theirs[slot].toSpliced(rare, 1));
    t.diagnostic(`${slot}: ${errorOf(ours)} from bitsandbytes, and float32 ${errorOf(exact)}`);
    assert.ok(errorOf(ours) < errorOf(exact) / 20, slot);
  }
  // There, its second moment rounds to 0.
  t.diagnostic(
    `the rare weight moves ${ours.value[rare]}, there ${theirs.value[rare]}, in float32 ${exact.value[rare]}`,
  );
  assert.ok(theirs.value[rare] < 100 * exact.value[rare] && ours.value[rare] > exact.value[rare]);
});
