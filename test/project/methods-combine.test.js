import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertResumes } from '../methods/demo.js';
import { stageOf } from '../parts/shared/steps/support.js';
import { lengths, rewardsOf, zip } from '../support/methods/mixing-examples.js';
import { brief } from '../support/methods/reward-demos.js';
import { assertClose } from '../support/numbers.js';

test('the methods combine', async () => {
  const rewards = await rewardsOf(['g-ra', 'trust-grpo', 'rlsp'], zip([1, 0], [0.6, 0.4], lengths(50, 50)));
  assertClose(rewards, [0.8 + 0.18 - 0.1, 0], 1e-9);
});

test('the methods combine, with RLPR as documented, and resume bit for bit', async () => {
  const set = [
    'rewards.answer-likelihood.measure=mean-probability',
    'rewards.answer-likelihood.debias=true',
    'losses.answer.weight=0',
    'advantage.scale=group',
    'filters=[{type: varied, by: reward, spread: {warmup: 1}}]',
    'shapers.contrastive.warmup=0',
    'shapers.contrastive.size=16',
  ];
  await assertResumes('lab', brief(['laconic', 'likelihood-rewards', 'clipo', 'scs'], set, 3));
});

test("an algorithm's whitening does not come before a method's own step credit", async () => {
  for (const method of ['prime', 'vppo', 'prorag', 'grpo-vps', 'mig', 'treerl', 'red']) {
    const recipe = method === 'red' ? 'lab-rm' : undefined;
    const [usual, overPpo] = [await stageOf(method, [], recipe), await stageOf(method, ['algorithm=ppo'], recipe)];
    assert.deepEqual(overPpo.modifiers, usual.modifiers, method);
  }
});
