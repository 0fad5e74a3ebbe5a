import assert from 'node:assert/strict';
import { test } from 'node:test';
import { sum } from '../../dist/util/numbers.js';
import { shapedBy, stepped } from '../parts/shared/steps/support.js';
import { creditsOf, firstStep, scoresOf, slipped } from '../support/methods/step-demos.js';
import { rewarded } from '../support/methods/step-examples.js';
import { assertClose } from '../support/numbers.js';

test('clip-delta: a repeated step adds nothing, though it adds to raw scores', async () => {
  const paid = async (values, set) => [...(await shapedBy('clip-delta', [[stepped(1, values)]], set))[0]];
  const [scores, padded] = [
    [0.9, 0.4, 0.8, 0.7],
    [0.9, 0.4, 0.8, 0.8, 0.7],
  ];
  const [deltaAlone, clipAlone] = ['shapers.clip-delta.define.clipped=score', 'shapers.clip-delta.formula=clipped'];
  assertClose(await paid(scores), [0.3, -0.3, 0, 0], 1e-12);
  assertClose(await paid(scores, [deltaAlone]), [0.5, -0.4, 0.8, 0], 1e-12);
  assertClose(await paid(scores, [clipAlone]), [0, -0.3, 0, 0], 1e-12);
  assertClose(await paid([0.1]), [0], 0);
  assertClose(await paid([0.1, 0.5]), [-0.2, 0], 1e-12);
  for (const set of [[], [deltaAlone], [clipAlone]])
    assert.ok(sum(await paid(padded, set)) <= sum(await paid(scores, set)) + 1e-12);
  const [plain, longer] = await rewarded('step-sum', ['10-9=1\nA:1', '10+0=10\n10-9=1\nA:1']);
  assert.deepEqual([plain.reward, longer.reward], [7, 8]);
});

test('clip-delta and prorag blame exactly the wrong steps', async () => {
  for (const method of ['clip-delta', 'prorag']) {
    const step = await firstStep(method);
    for (const rollout of slipped(step)) {
      const [credits, scores] = [creditsOf(rollout), scoresOf(rollout)].map((own) => own.slice(0, -1));
      assert.deepEqual(
        credits.map((credit) => Number(credit > credits[0] - 1e-4)),
        scores,
      );
    }
    assert.ok(step.metrics.first_error_rank > 0.9, method);
  }
});
