import assert from 'node:assert/strict';
import { test } from 'node:test';
import { firstStep, rewardsOf, verdictsOn } from '../support/methods/judged.js';
import { assertClose } from '../support/numbers.js';

test('cm2 withholds an item whose need is unmet', async () => {
  const { rollouts } = await firstStep('cm2', ['rollout.prompts=8']);
  const expected = rollouts.map(verdictsOn).map((verdicts) => {
    if (verdicts.length === 1) return 0;
    return 0.2 + (verdicts.slice(0, -1).every(Boolean) ? 0.5 + 0.3 * verdicts.at(-1) : 0);
  });
  assertClose(rewardsOf(rollouts), expected, 1e-12);
  assert.ok(rollouts.some((rollout) => rollout.reward === 0.2 && verdictsOn(rollout).at(-1)));
});
