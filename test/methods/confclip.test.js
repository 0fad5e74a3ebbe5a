import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertRewards, column, stepsOf } from '../support/methods/reward-demos.js';
import { RIGHT, said, under, WRONG } from '../support/methods/reward-examples.js';
import { assertClose } from '../support/numbers.js';

test("confclip: the card's rewards", async () => {
  const sure = (text, ...chances) => said(text, { logProbs: chances.map(Math.log) });
  const batch = [sure(RIGHT, 0.9, 0.4), sure(WRONG, 0.9, 0.4), sure(RIGHT, 0.85), sure(WRONG, 0.95)];
  const { rewards, logged } = await under('confclip', batch);
  assertClose(rewards, [0.8, -0.8, 0.85, -0.95], 1e-12);
  assert.equal(logged['confidence/floored'], 0.5);
  assertClose((await under('confclip', batch, { set: ['rewards.confidence.floor=0'] })).rewards[0], 0.6, 1e-12);
});

test('confclip: rewards are signed confidences', async () => {
  const [step] = await stepsOf('confclip');
  assertRewards(step, ({ correct, scores }) => (correct ? 1 : -1) * scores.confidence.value);
  const sizes = column(step.rollouts, ({ reward }) => Math.abs(reward));
  assert.ok(Math.min(...sizes) === 0.8 && Math.max(...sizes) > 0.9 && Math.max(...sizes) < 1);
});
