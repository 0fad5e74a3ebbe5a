import assert from 'node:assert/strict';
import { test } from 'node:test';
import { trainSmall } from '../../../../methods/demo.js';
import { firstStep, verdictsOn } from '../../../../support/methods/judged.js';

test("the step judge's demo scores each line, in one call or in many", async () => {
  const viaPoints = (await trainSmall('lab-step-judge', { with: ['ppr-renorm'], steps: 1 })).steps[0];
  for (const { rollouts } of [viaPoints, await firstStep('tp-grpo')]) {
    for (const rollout of rollouts)
      assert.deepEqual(
        rollout.scores.process.steps.map(({ value }) => value === 1),
        verdictsOn(rollout),
      );
    assert.ok(rollouts.some(({ advantages }) => new Set(advantages).size > 1));
  }
});
