import assert from 'node:assert/strict';
import { test } from 'node:test';
import kl from '../../../src/parts/loss/kl.js';

/** Two tokens whose log-probabilities lie 1 and 3 above the reference's. */
async function termAt(weight) {
  const loss = await kl.create({ weight, estimator: 'k2', aggregate: 'token-mean' }, { name: 'kl' });
  const reference = { score: () => [{ logProbs: Float32Array.of(-2, -4) }] };
  const term = await loss.prepare([{ tokens: [5, 6] }], { model: () => reference, temperature: 1 });
  const slice = { sequence: Int32Array.of(0, 0), token: Int32Array.of(0, 1) };
  const gradients = { logProbs: new Float32Array(2) };
  const value = term.objective(slice, { logProbs: Float32Array.of(-1, -1) }, gradients);
  return { value, gradient: [...gradients.logProbs], ...term.metrics() };
}

test('at a weight of 0, KL is measured and adds exactly nothing to the loss or its gradient', async () => {
  // k2 is half the squared difference: (1 + 9) / 2, over two tokens.
  assert.deepEqual(await termAt(0.5), { value: 1.25, gradient: [0.25, 0.75], kl: 2.5 });
  assert.deepEqual(await termAt(0), { value: 0, gradient: [0, 0], kl: 2.5 });
});
