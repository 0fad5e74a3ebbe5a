import assert from 'node:assert/strict';
import { test } from 'node:test';
import { sum } from '../../dist/util/numbers.js';
import { firstStep, scoresOf } from '../support/methods/step-demos.js';

test('step-sum pays for every right line', async () => {
  for (const rollout of (await firstStep('step-sum')).rollouts)
    assert.equal(rollout.reward, 5 * rollout.scores.math.value + sum(scoresOf(rollout)));
});
