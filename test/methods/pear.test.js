import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertRewards, stepsOf } from '../support/methods/reward-demos.js';
import { encode, RIGHT, said, under, WRONG } from '../support/methods/reward-examples.js';
import { assertClose } from '../support/numbers.js';

test("pear: the card's rewards, with the tag in neither phase", async () => {
  const thought = (answer, after = [0.1, 0.3]) =>
    said(`ab</think>${answer}`, {
      tokens: encode('ab</think>42'),
      entropies: [0.8, 0.4, ...Array(8).fill(9), ...after],
    });
  const batch = [thought(RIGHT), thought(WRONG), thought(RIGHT, [0.6, 0.7])];
  assertClose((await under('pear', batch)).rewards, [0.6, 0, 1], 1e-12);
  assertClose((await under('pear', batch, { set: ['rewards.phase-entropy.alpha=0'] })).rewards, [0.4, 0, 0.4], 1e-12);
  const { scored } = await under('pear', [said('<think>A:', { entropies: Array(10).fill(0.5) })]);
  assert.equal(scored[0].scores['phase-entropy'].value, 0.5);
});

test('pear: working is charged for its entropy, and a guess has none', async () => {
  const [step] = await stepsOf('pear');
  const charge = ({ scores }) => scores['phase-entropy'].value;
  assertRewards(step, (rollout) => rollout.correct * (1 - charge(rollout)));
  assert.ok(step.rollouts.filter(({ text }) => text.startsWith('A:')).every((guess) => charge(guess) === 0));
});
