import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ownDemo } from '../support/methods/step-demos.js';
import { rewarded } from '../support/methods/step-examples.js';
import { assertClose } from '../support/numbers.js';

test('vprm: the path joins the outcome', async () => {
  const rollouts = await rewarded('vprm', ['10-9=2\nA:1', '10-9=1\nA:1', 'A:2']);
  assert.deepEqual(
    rollouts.map(({ reward }) => reward),
    [1.75, 2, 0],
  );
});

test('vprm pays a wrong completion for the part of the path that it kept to', async () => {
  const [{ rollouts }] = await ownDemo('vprm', { steps: 1 });
  for (const { reward, scores } of rollouts) assertClose(reward, scores.math.value + scores.path.value, 1e-9);
  assert.ok(rollouts.some(({ correct, reward }) => !correct && reward > 0.4));
  assert.ok(rollouts.some(({ reward }) => reward === 2));
});
