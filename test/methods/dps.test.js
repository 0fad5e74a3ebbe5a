import assert from 'node:assert/strict';
import { test } from 'node:test';
import { afterSeeing, afterWaiting, predicted, UNSEEN } from '../../dist/parts/shared/picking/transitions.js';
import { range } from '../../dist/util/collections.js';
import { mean } from '../../dist/util/numbers.js';
import { contextOf, partOf } from '../parts/parts.js';
import { groupOf, problemsOf } from '../parts/sampling.js';
import { idOf, rightIn, run } from '../support/methods/sampling-demos.js';
import { assertClose } from '../support/numbers.js';

test('dps: the predictions after one and two visits, and their fading', () => {
  const once = afterSeeing(UNSEEN, 1, 0.5);
  assertClose(predicted(once), [0.3, 0.4, 0.3], 1e-12);
  assertClose(predicted(afterSeeing(once, 1, 0.5)), [0.24, 0.52, 0.24], 1e-12);
  assertClose(predicted(afterSeeing(UNSEEN, 2, 0.5))[1], 0.3, 1e-12);
  // After a step away, each column of counts is (1, 7/6, 1).
  assertClose(predicted(afterWaiting(once, 1, 0.5))[1], 7 / 19, 1e-12);
  for (const steps of [39, 1e12]) assertClose(predicted(afterWaiting(once, steps, 0.5)), predicted(UNSEEN), 1e-11);
});

test('dps asks the mixed problem, then the unseen, and the uniform ones last', async () => {
  const sampler = await partOf('sampler', { type: 'predictive' });
  const prompts = range(3).map((index) => ({ index }));
  sampler.observe(prompts, [groupOf([0, 0]), groupOf([0, 1]), groupOf([1, 1])], contextOf());
  assert.deepEqual(sampler.pick(2, problemsOf(4), contextOf({ step: 2 })), [1, 3]);
  assert.equal(sampler.pick(9, problemsOf(4), contextOf({ step: 2 })).length, 9);
});

test('dps asks again what was mixed, and moves on from what was not', async () => {
  const { steps } = await run('dps', { data: ['dataset.limit=16'], set: ['rollout.group=3'] });
  const mixed = steps[0].groups.map((group) => rightIn(group) % 3 > 0);
  assert.equal(new Set(mixed).size, 2);
  assert.deepEqual(
    steps[0].groups.map((group) => steps[1].groups.map(idOf).includes(idOf(group))),
    mixed,
  );
  assert.equal(steps[0].metrics['sampler/mixed'], mean(mixed.map(Number)));
});
