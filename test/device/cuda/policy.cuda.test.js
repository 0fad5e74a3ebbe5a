import assert from 'node:assert/strict';
import { before, describe, test } from 'node:test';
import { checkPolicy, policyCalls } from '../../../dist/device/cuda/policy-check.js';
import { openPolicyKernels } from '../../../dist/device/cuda/policy.js';
import { openRuntime } from '../../../dist/device/cuda/runtime.js';
import { addon } from '../../../dist/device/native.js';
import { policySuite } from '../policy-suite.js';
import { assertClose } from '../../support/numbers.js';
import { needsCuda } from './support.js';

describe('the policy kernels on the GPU', needsCuda, () => {
  // In a hook, since a suite inside a batch's suite does not wait for tests that are declared after an await.
  const kernels = {};
  before(async () => Object.assign(kernels, await openPolicyKernels(await openRuntime())));
  policySuite(kernels);

  test("they pass the check against the processor's, which refuses a wrong one, and leave no memory behind", async () => {
    const { gpu } = await openRuntime();
    const held = gpu.inUse;
    checkPolicy(kernels);
    assert.equal(gpu.inUse, held);
    for (const name of Object.keys(kernels))
      assert.throws(() => checkPolicy({ ...kernels, [name]() {} }), { message: new RegExp(`refused: ${name} `) });
  });

  test('a thread takes several groups where there are many', () => {
    const [own, other] = [kernels, addon()].map((place) => {
      const call = policyCalls(3000, 1).groupAdvantages;
      place.groupAdvantages(...call);
      return call.at(-1);
    });
    assertClose(own, other, 1e-12);
  });

  test('an empty batch adds up to 0, and a log-probability that is not a number spoils the sum', () => {
    const [empty, spoilt] = [policyCalls(0, 1), policyCalls(2, 3)];
    const [, outputs, , weights] = spoilt.klLoss;
    [outputs[4], weights[4]] = [NaN, 1];
    for (const name of Object.keys(kernels)) {
      const sum = kernels[name](...empty[name]);
      if (!name.endsWith('Loss')) continue;
      assert.deepEqual(sum, { value: 0, clippedTokens: 0 }, name);
      assert.ok(Number.isNaN(kernels[name](...spoilt[name]).value), name);
    }
  });

  test('a short array, or offsets that fall, never reach a kernel', () => {
    for (const [name, call] of Object.entries(policyCalls(4, 3))) {
      for (const [at, value] of call.entries())
        if (value?.length) assert.throws(() => kernels[name](...call.with(at, value.slice(0, -1))), /elements, not/);
      if (call[1] instanceof Int32Array)
        assert.throws(() => kernels[name](...call.with(1, call[1].with(1, 99))), /offsets must rise/);
    }
  });
});
