import assert from 'node:assert/strict';
import { test } from 'node:test';
import { MEASURES } from '../../dist/parts/shared/rewards/likelihood-measures.js';
import { assertRewards, stepsOf } from '../support/methods/reward-demos.js';
import { answering, said, under, WRONG } from '../support/methods/reward-examples.js';
import { assertClose } from '../support/numbers.js';

test("dro-r3: the card's weights and rewards, and a tenth for an answer of the right length", async () => {
  const logProbs = [
    [-0.1, -0.5],
    [-0.1, -2.5],
  ];
  assertClose(MEASURES['spread-weighted'](logProbs, 1)[0].slopes, [0.2689, 0.7311], 1e-4);
  const { rewards } = await under('dro-r3', [said(WRONG), said('A:123.')], {
    models: { reference: answering(logProbs) },
  });
  assertClose(rewards, [-0.3924 + 0.1, -1.8545 + 0.05], 1e-4);
});

test("dro-r3: the reference's likelihoods rank right working first, with no checker", async () => {
  const [step] = await stepsOf('dro-r3');
  assertRewards(step, ({ scores }) => scores['answer-likelihood'].value + 0.1 * scores['answer-length'].value);
  const worked = step.rollouts.filter(({ text }) => text.includes('='));
  assert.ok(worked.every(({ correct, reward }) => correct === reward > -0.5));
});
