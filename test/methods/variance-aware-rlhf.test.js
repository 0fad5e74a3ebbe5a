import assert from 'node:assert/strict';
import { test } from 'node:test';
import { mean } from '../../dist/util/numbers.js';
import { alone, scoresOf } from '../support/methods/reward-models.js';
import { assertClose } from '../support/numbers.js';

test("variance-aware-rlhf charges a completion's divergence by the heads' variance", async () => {
  const changed = await alone('variance-aware-rlhf', 2);
  const [quality, doubt, kl] = ['quality', 'doubt', 'kl'].map((name) => scoresOf(changed, name, 1));
  assert.ok(doubt.every((variance) => variance > 0.001) && kl.every((ratio) => ratio !== 0));
  const paid = changed.steps[1].rollouts.map(({ reward }) => reward);
  assertClose(
    paid,
    quality.map((score, at) => score - 0.1 * doubt[at] * kl[at]),
    1e-9,
  );
  assertClose(mean(scoresOf(changed)), 0, 1e-9);
});
