import assert from 'node:assert/strict';
import { test } from 'node:test';
import { mean } from '../../dist/util/numbers.js';
import { firstStep, rewardsOf, someDiffer, verdictsOn } from '../support/methods/judged.js';

test('llm-proxy-reward pays the verdict in place of the outcome', async () => {
  const { rollouts, metrics } = await firstStep('llm-proxy-reward', ['rollout.prompts=12']);
  assert.deepEqual(
    rewardsOf(rollouts),
    rollouts.map((rollout) => Number(verdictsOn(rollout).every(Boolean))),
  );
  someDiffer(rollouts);
  assert.equal(
    metrics['reward/agreement'],
    mean(rollouts.map(({ reward, correct }) => Number(reward === Number(correct)))),
  );
});
