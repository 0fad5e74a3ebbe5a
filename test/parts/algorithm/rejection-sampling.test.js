import assert from 'node:assert/strict';
import { test } from 'node:test';
import { trained, trainFew } from '../../support/methods/iterated-demos.js';

test('rejection sampling stores every completion, and imitates the first right one of each prompt', async () => {
  const [{ groups, rollouts }] = (await trainFew('lab-rejection-sampling', { steps: 1 })).steps;
  assert.equal(rollouts.length, 32);
  assert.deepEqual(
    trained(rollouts),
    groups.flatMap((group) => group.find(({ correct }) => correct) ?? []),
  );
  assert.ok(trained(rollouts).length > 0);
});
