import { test } from 'node:test';
import { AHEAD_BY_1, lossOf, pairs } from '../parts/loss/scorer-losses.js';
import { assertRetrains } from '../support/methods/reward-models.js';
import { assertClose } from '../support/numbers.js';

test('grm: 0.99 of the ranking and 0.01 of the likelihood', async () => {
  const likelihood = await lossOf({ type: 'reply-likelihood', weight: 0.01 }, AHEAD_BY_1, { logProbs: [-20, -5] });
  assertClose((await lossOf({ ...pairs, weight: 0.99 }, AHEAD_BY_1)) + likelihood, 0.3314, 1e-4);
});

test('grm pays the same rollouts by another reward model', () => assertRetrains('grm'));
