import assert from 'node:assert/strict';
import { test } from 'node:test';
import { sum } from '../../dist/util/numbers.js';
import { lengthOf, trainSmall } from '../support/methods/objective-demos.js';
import { assertClose } from '../support/numbers.js';

test('amft: the share starts at 0.8, and follows entropy and the meta-gradient', async () => {
  const adapt = 'losses.imitation.adapt={every: 2, cosine: true, meta_rate: 0.01, entropy_rate: 0.1}';
  const run = await trainSmall('lab-solved', { with: ['amft'], steps: 3, set: [adapt, 'stages.warm.train.steps=2'] });
  const [first, second, third] = run.steps.map(({ metrics }) => metrics);
  const meta = second['imitation/meta_gradient'];
  assert.ok(Math.abs(meta) > 1e-3 && Math.abs(meta) <= 1 && !('imitation/meta_gradient' in first));
  assertClose(
    [first, second, third].map((metrics) => metrics['imitation/weight']),
    [0.8, 0.8, 0.8 + 0.1 * (first.entropy - second.entropy) + 0.01 * meta],
    1e-9,
  );
  // Flawless solutions cost this model under 0.1 a token, so the rest of the loss is a fifth of RL's.
  const { rollouts } = run.steps[0];
  const policyLoss = -sum(rollouts.map(({ advantages }) => sum(advantages))) / lengthOf(rollouts);
  assertClose((first.loss - 0.2 * policyLoss) / 0.8, 0.05, 0.05);
});
