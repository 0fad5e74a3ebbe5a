import assert from 'node:assert/strict';
import { test } from 'node:test';
import { quality, right, setFor, stepsOf } from '../support/methods/mixing-demos.js';
import { run, zip } from '../support/methods/mixing-examples.js';
import { assertClose } from '../support/numbers.js';
import { assertResumes } from './demo.js';

test('constrained-rlhf moves its multipliers, and shares the advantage between them and the KL', async () => {
  // The first rollout's KL reward, -0.2 times a divergence of -1, lies 0.1 above the mean.
  const giving = (...logProbs) => ({ score: async () => logProbs.map((own) => ({ logProbs: Float32Array.of(own) })) });
  const models = { policy: giving(-2, -1), reference: giving(-1, -1) };
  const rows = zip([2, 0], [1, 0]);
  const { controls } = await run('constrained-rlhf', rows, {
    models,
    set: ['controllers.outcome.target=0.44'],
    history: [{ outcome: 0.3, 'reward/quality': 0.9 }],
  });
  assertClose(Math.atanh(controls['control/rewards.outcome.weight']), 0.014, 1e-9);
  assertClose(Math.atanh(controls['control/rewards.quality.weight']), -0.02, 1e-9);
  const set = [`controllers.outcome.initial=${Math.atanh(0.5)}`, `controllers.quality.initial=${Math.atanh(-0.2)}`];
  assertClose((await run('constrained-rlhf', rows, { models, set })).advantages, [0.57, -0.57], 1e-6);
});

test('constrained-rlhf weighs each reward by its shortfall, charges for drift, and resumes', async () => {
  const [first, second, { metrics, rollouts }] = await stepsOf('constrained-rlhf', 3);
  assert.ok(first.rollouts.every(({ reward }) => reward === 0));
  assertClose(second.metrics['weight/math'], Math.tanh(0.1 * (0.6 - first.metrics['reward/math'])), 1e-9);
  assertClose(second.metrics['weight/quality'], Math.tanh(0.1 * (0.7 - first.metrics['reward/quality'])), 1e-9);
  const [a, b] = [metrics['weight/math'], metrics['weight/quality']];
  assert.ok(metrics['spread/drift'] > 0.01);
  for (const own of rollouts)
    assertClose(own.reward, a * right(own) + b * quality(own) - 0.2 * (2 - a - b) * own.scores.drift.value, 1e-6);
  await assertResumes('lab-judged', { with: ['constrained-rlhf'], steps: 3, set: setFor('constrained-rlhf') }, 2);
});
