import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertResumes } from '../methods/demo.js';
import { onFew, textsOf, trainFew } from '../support/methods/iterated-demos.js';

test('the policy that began a round samples all of it and is its reference, also after a resume', async () => {
  const options = { steps: 3, set: ['algorithm.round=2', 'train.lr=1e-3'] };
  const { steps } = await trainFew('lab-iterative-dpo', options);
  const still = await trainFew('lab', { steps: 3, set: ['train.lr=0'] });
  assert.deepEqual(textsOf(steps[1]), textsOf(still.steps[1]));
  assert.notDeepEqual(textsOf(steps[2]), textsOf(still.steps[2]));
  assert.deepEqual(
    steps.map(({ metrics }) => [metrics.round, Math.abs(metrics.loss - Math.LN2) < 1e-9, metrics.logprob_gap]),
    [
      [1, true, 0],
      [1, false, 0],
      [2, true, 0],
    ],
  );
  for (const { metrics, groups } of steps)
    assert.equal(metrics.pairs, groups.filter((group) => new Set(group.map(({ reward }) => reward)).size > 1).length);
  await assertResumes('lab-iterative-dpo', onFew(options));
});

test('the losses of a round read the policy at temperature 1, whatever sampled it', async () => {
  const lossAt = async (...set) =>
    (await trainFew('lab-rejection-sampling', { steps: 1, set: ['rollout.temperature=0.5', ...set] })).steps[0].metrics;
  const [plain, tempered] = [await lossAt(), await lossAt('updates.temperature=0.5')];
  assert.ok(plain.loss > 1.2 * tempered.loss, `${plain.loss} and ${tempered.loss}`);
  assert.deepEqual([plain.logprob_gap, tempered.logprob_gap], [0, 0]);
});
