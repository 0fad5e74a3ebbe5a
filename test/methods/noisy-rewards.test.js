import assert from 'node:assert/strict';
import { test } from 'node:test';
import { mean } from '../../dist/util/numbers.js';
import { SMALL_LAB } from '../support/methods/weak-rewards.js';
import { assertClose } from '../support/numbers.js';
import { demo } from './demo.js';

test("noisy-rewards negates whole groups' advantages, and leaves accuracy true", async () => {
  const signs = async (tune) => {
    const { plain, changed } = await demo('noisy-rewards', {
      steps: 1,
      set: [...SMALL_LAB, 'rollout.prompts=12'],
      tune,
    });
    assert.equal(changed.steps[0].metrics.accuracy, plain.steps[0].metrics.accuracy);
    return changed.steps[0].groups.map((group, at) => {
      const before = plain.steps[0].groups[at];
      const sign = group[0].reward === before[0].reward ? 1 : -1;
      group.forEach(({ advantage }, sample) => assertClose(advantage, sign * before[sample].advantage, 1e-6));
      return sign;
    });
  };
  assert.deepEqual(new Set(await signs([])), new Set([1, -1]));
  assert.equal(mean(await signs(['rewards.outcome.noise.flip=1'])), -1);
});
