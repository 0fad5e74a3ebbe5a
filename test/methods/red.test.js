import assert from 'node:assert/strict';
import { test } from 'node:test';
import { mean } from '../../dist/util/numbers.js';
import { advantagesBy } from '../parts/shared/steps/support.js';
import { ownDemo } from '../support/methods/step-demos.js';
import { tokenScored } from '../support/methods/step-examples.js';
import { assertClose } from '../support/numbers.js';

test('red: each token is credited with its change in the score', async () => {
  const groups = [[tokenScored(0, 'quality', [0.5, 0.1, 0.9], { before: 0.2 })]];
  for (const [share, earned] of [
    [1, [0.3, -0.4, 0.8]],
    [0.5, [0.15, -0.2, 0.85]],
    [0, [0, 0, 0.9]],
  ]) {
    const options = { set: [`modifiers.redistribute.constants.share=${share}`], given: [[2, 2, 2]], recipe: 'lab-rm' };
    assertClose(
      (await advantagesBy('red', groups, options))[0],
      earned.map((own) => 2 + own - mean(earned)),
      1e-6,
    );
  }
});

test("red's advantages follow the reward model's score from token to token", async () => {
  const set = ['stages.rm.train.steps=5', 'stages.rm.dataset.limit=80', 'stages.rm.eval.limit=2'];
  const [{ rollouts }] = await ownDemo('red', { steps: 1, set });
  for (const { advantages, advantage, scores } of rollouts) {
    const { tokenScores, before } = scores.quality;
    const changes = tokenScores.map((score, at) => score - (tokenScores[at - 1] ?? before));
    assert.ok(changes.some((change) => Math.abs(change) > 1e-3));
    assertClose(
      advantages,
      changes.map((change) => advantage + change - mean(changes)),
      1e-5,
    );
  }
});
