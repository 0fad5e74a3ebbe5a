// Each method's mechanism in a run on the lab. The lab's exact checker stands in for the PRM.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { mean, sum } from '../../dist/util/numbers.js';
import { demoOf, trainSmall } from './demo.js';
import { assertClose } from '../support/numbers.js';
import { STEPPED } from '../parts/shared/steps/support.js';

const firstStep = async (...methods) => (await trainSmall(STEPPED, { with: methods, steps: 1 })).steps[0];
const scoresOf = ({ scores }) => scores.process.steps.map(({ value }) => value);
/** The advantage at the last token of each step. */
const creditsOf = ({ scores, advantages }) => scores.process.steps.map(({ tokens }) => advantages[tokens - 1]);
/** Wrong rollouts with a right step before a wrong one. */
function slipped({ rollouts }) {
  const found = rollouts.filter((rollout) => !rollout.correct && scoresOf(rollout).indexOf(0) > 0);
  assert.ok(found.length > 0);
  return found;
}

test('plain GRPO points at the first error by chance', async () => {
  const { metrics, rollouts } = await firstStep();
  const cases = rollouts.filter((rollout) => new Set(scoresOf(rollout)).size === 2).length;
  assert.ok(cases > 0);
  assert.deepEqual([metrics.first_error_rank, metrics.first_error_cases, metrics.needless_steps], [0.5, cases, 0]);
});

test('step-sum pays for every right line', async () => {
  for (const rollout of (await firstStep('step-sum')).rollouts)
    assert.equal(rollout.reward, 5 * rollout.scores.math.value + sum(scoresOf(rollout)));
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

test('prof trains on half of each group, and keeps the rarer outcome', async () => {
  for (const group of (await firstStep('prof')).groups) {
    const kept = group.filter(({ advantage }) => advantage !== null);
    const right = group.filter(({ correct }) => correct).length;
    assert.deepEqual(
      [kept.length, kept.filter(({ correct }) => correct).length],
      [4, Math.max(Math.min(right, 2), right - 4)],
    );
  }
});

test('vppo pays half a point for what precedes a slip', async () => {
  for (const rollout of slipped(await firstStep('vppo')))
    assertClose(rollout.advantages[0] - creditsOf(rollout)[scoresOf(rollout).indexOf(0)], 0.5, 1e-6);
});

test("ppr-renorm's returns rise past each slip of a wrong reply, and only there", async () => {
  for (const rollout of slipped(await firstStep('ppr-renorm'))) {
    const credits = creditsOf(rollout);
    const rises = credits.slice(1).map((credit, at) => Math.sign(Math.round(1000 * (credit - credits[at]))) + 0);
    assert.deepEqual(
      rises,
      scoresOf(rollout)
        .slice(0, -1)
        .map((score) => 1 - score),
    );
  }
});

test("faithrl softens the blame on a wrong reply's right steps", async () => {
  const blamed = slipped(await firstStep('faithrl')).filter(({ advantage }) => advantage < 0);
  assert.ok(blamed.length > 0);
  for (const { advantages, reward } of blamed) {
    assert.equal(reward, -1);
    assertClose(advantages[0], 0.75 * advantages.at(-1), 1e-6);
  }
});

const ownDemo = async (method, options) => (await trainSmall(demoOf(method), { with: [method], ...options })).steps;

test('vprm pays a wrong reply for the part of the path that it kept to', async () => {
  const [{ rollouts }] = await ownDemo('vprm', { steps: 1 });
  for (const { reward, scores } of rollouts) assertClose(reward, scores.math.value + scores.path.value, 1e-9);
  assert.ok(rollouts.some(({ correct, reward }) => !correct && reward > 0.4));
  assert.ok(rollouts.some(({ reward }) => reward === 2));
});

test('prime starts as RLOO, then learns token rewards that favour right replies', async () => {
  const options = { steps: 2, set: ['rollout.retries=0', 'rollout.prompts=8'] };
  const [first, second] = await ownDemo('prime', options);
  const varies = ({ advantages }) => new Set(advantages).size > 1;
  assert.ok(first.rollouts.every(({ scores }) => scores.implicit.value === 0) && !first.rollouts.some(varies));
  assertClose(first.metrics['implicit/loss'], Math.LN2, 1e-9);
  assert.ok(second.rollouts.some(varies));
  assert.ok(second.metrics['implicit/pair_accuracy'] > 0.5);
});

test('reasoning-irl learns to prefer worked replies without reading the outcome', async () => {
  const [first, , last] = await ownDemo('reasoning-irl', { steps: 3 });
  assert.equal(first.metrics.grad_norm, 0);
  assert.ok(last.metrics['discriminator/loss'] < first.metrics['discriminator/loss']);
  for (const { reward, scores } of last.rollouts) assert.equal(reward, scores.discriminator.tokenScores.at(-1));
  const creditOf = (guess) =>
    mean(last.rollouts.filter(({ text }) => text.startsWith('A') === guess).map(({ advantage }) => advantage));
  assert.ok(creditOf(false) > creditOf(true));
});

test('teacher-forcing-reward blames the slip, which the teacher found unlikely', async () => {
  const step = await firstStep('teacher-forcing-reward');
  for (const rollout of slipped(step)) assert.ok(rollout.advantages[0] < rollout.advantages.at(-1) - 0.01);
});

test('blockwise-advantage favours the confidences that fit their outcomes', async () => {
  const [{ groups }] = await ownDemo('blockwise-advantage', {
    steps: 1,
    set: ['stages.stating.train={steps: 150, batch: 2, lr: 2.0e-3}'],
  });
  let compared = 0;
  for (const group of groups) {
    for (const { scores, correct, advantages } of group.filter((rollout) => rollout.scores.stated.value >= 0)) {
      const alike = group.filter((other) => other.scores.answer.value === scores.answer.value);
      assertClose(scores.brier.value, -((scores.stated.value - correct) ** 2), 1e-9);
      const lead = scores.brier.value - mean(alike.map((other) => other.scores.brier.value));
      assertClose(advantages.at(-1), (lead * advantages.length) / 2 / 'Confidence: 0.5.'.length, 1e-5);
      compared += lead !== 0;
    }
  }
  assert.ok(compared > 8);
  assert.ok(groups.flat().some(({ reward, scores }) => reward === 1 && scores.stated.value >= 0));
});

test("red's advantages follow the reward model's score from token to token", async () => {
  const set = ['stages.rm.train.steps=5', 'stages.rm.dataset.limit=80', 'stages.rm.eval.limit=2'];
  const [{ rollouts }] = await ownDemo('red', { steps: 1, set });
  for (const { advantages, advantage, scores } of rollouts) {
    const { tokenScores, before } = scores.quality;
    const changes = tokenScores.map((score, at) => score - (tokenScores[at - 1] ?? before));
    assert.ok(changes.some((change) => Math.abs(change) > 1e-3));
    assertClose(
      advantages,
      changes.map((change) => advantage + change - mean(changes)),
      1e-5,
    );
  }
});
