import assert from 'node:assert/strict';
import { test } from 'node:test';
import { shapedBy, stepped } from '../parts/shared/steps/support.js';
import { creditsOf, firstStep, scoresOf, slipped } from '../support/methods/step-demos.js';
import { assertClose } from '../support/numbers.js';

test('ppr-renorm: steps earn in a right rollout, and cost in a wrong one', async () => {
  const paid = await shapedBy('ppr-renorm', [[1, 0].map((outcome) => stepped(outcome, [4 / 6, 1, null, 1]))]);
  assertClose([...paid[0], ...paid[1]], [2 / 3, 1, 0, 0, -1 / 3, 0, -1, 0], 1e-12);
});

test("ppr-renorm's returns rise past each slip of a wrong completion, and only there", async () => {
  for (const rollout of slipped(await firstStep('ppr-renorm'))) {
    const credits = creditsOf(rollout);
    const rises = credits.slice(1).map((credit, at) => Math.sign(Math.round(1000 * (credit - credits[at]))) + 0);
    assert.deepEqual(
      rises,
      scoresOf(rollout)
        .slice(0, -1)
        .map((score) => 1 - score),
    );
  }
});
