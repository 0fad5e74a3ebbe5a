import assert from 'node:assert/strict';
import { test } from 'node:test';
import { trainSmall } from '../support/methods/objective-demos.js';
import { assertClose } from '../support/numbers.js';

test('sdpo: rollouts with a right sibling are taught, and a teacher that is shown nothing has nothing to teach', async () => {
  const briefly = ['stages.shown.train.steps=30', 'stages.shown.dataset.limit=480'];
  const [{ groups, rollouts, metrics }] = (await trainSmall('lab-shown', { with: ['sdpo'], steps: 1, set: briefly }))
    .steps;
  const taught = groups.flatMap((group) =>
    group.filter((one) => group.some((other) => other !== one && other.correct)),
  );
  assert.equal(metrics['policy/taught'], taught.length / rollouts.length);
  assert.ok(metrics.loss > 1e-3);
  const blind = await trainSmall('lab-shown', {
    with: ['sdpo'],
    steps: 1,
    set: [...briefly, 'losses.policy.solution=none'],
  });
  assertClose(blind.steps[0].metrics.loss, 0, 1e-9);
});
