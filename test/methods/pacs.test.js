import assert from 'node:assert/strict';
import { test } from 'node:test';
import { demo, trainSmall } from '../support/methods/objective-demos.js';
import { assertClose } from '../support/numbers.js';

test('pacs: the loss starts at ln 2, and moves once the policy has left the one that sampled', async () => {
  const { plain, changed } = await demo('pacs');
  assertClose(changed.steps[0].metrics.loss, Math.LN2, 1e-6);
  assert.notEqual(changed.weights, plain.weights);
  const twice = await trainSmall('lab', { with: ['pacs'], steps: 1, set: ['algorithm.epochs=2'] });
  assert.ok(twice.steps[0].metrics.loss < Math.LN2 - 0.005);
});
