import { test } from 'node:test';
import { quality, right, stepsOf } from '../support/methods/mixing-demos.js';
import { rewardsOf, zip } from '../support/methods/mixing-examples.js';
import { assertClose } from '../support/numbers.js';

test('atom-searcher moves from the process to the outcome, behind a format gate', async () => {
  const rows = zip([0.4, 0.4], [0.8, 0.8], [{}, { text: 'no idea' }]);
  for (const [step, expected] of zip([1, 51, 101], [0.6, 0.5, 0.4]))
    assertClose(await rewardsOf('atom-searcher', rows, { step }), [expected, -1], 1e-9);
});

test('atom-searcher starts with half on the working, and ends with none', async () => {
  const steps = await stepsOf('atom-searcher', 2);
  for (const [index, share] of [0.5, 0].entries()) {
    for (const own of steps[index].rollouts)
      assertClose(own.reward, own.scores.format.value ? share * quality(own) + (1 - share) * right(own) : -1, 1e-6);
  }
});
