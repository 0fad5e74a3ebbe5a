import assert from 'node:assert/strict';
import { test } from 'node:test';
import { sum } from '../../dist/util/numbers.js';
import { lengthOf, trainSmall } from '../support/methods/objective-demos.js';
import { assertClose } from '../support/numbers.js';

test('capo: the first fifth trains only on rollouts that are not negative, over the same divisor', async () => {
  const { steps } = await trainSmall('lab', { with: ['capo-curriculum-advantage'], steps: 5 });
  steps.forEach(({ rollouts, metrics }, index) => {
    const counted = rollouts.filter(({ advantage }) => index > 0 || advantage >= 0);
    assert.ok(rollouts.some(({ advantage }) => advantage < 0));
    assertClose(metrics.loss, -sum(counted.map(({ advantages }) => sum(advantages))) / lengthOf(rollouts), 1e-5);
  });
});
