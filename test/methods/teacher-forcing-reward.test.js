import assert from 'node:assert/strict';
import { test } from 'node:test';
import { sum } from '../../dist/util/numbers.js';
import { contextOf, partOf } from '../parts/parts.js';
import { advantagesBy } from '../parts/shared/steps/support.js';
import { firstStep, slipped } from '../support/methods/step-demos.js';
import { tokenScored } from '../support/methods/step-examples.js';
import { assertClose } from '../support/numbers.js';

test('teacher-forcing-reward: returns equal those from raw logits, less the expected logit', async () => {
  const [logits, chosen] = [
    [
      [2, 0.5],
      [1, 0],
      [7, 9],
    ],
    [0, 1, 0],
  ];
  const normalisers = logits.map((row) => Math.log(sum(row.map(Math.exp))));
  const logProbs = logits.map((row, at) => row.map((logit) => logit - normalisers[at]));
  const expect = (rows) => rows.map((row, at) => sum(row.map((value, id) => value * Math.exp(logProbs[at][id]))));
  const score = async (_, { alternatives }) => [
    {
      logProbs: logProbs.map((row, at) => row[chosen[at]]),
      entropies: expect(logProbs).map((value) => -value),
      alternativeLogProbs: alternatives ? logProbs.map((row) => Math.max(...row)) : undefined,
    },
  ];
  for (const [kind, worths, first] of [
    ['max', logits.map((row) => Math.max(...row)), 1],
    ['log-sum-exp', normalisers, 0.687],
  ]) {
    const rewards = logits.map((row, at) => row[chosen[at]] - (worths[at + 1] ?? 0));
    assertClose(rewards[0], first, 1e-3);
    const reward = await partOf('reward', { type: 'teacher-values', state_value: kind });
    const [{ tokenScores }] = await reward.score([{}], contextOf({ rollout: {}, models: { reference: { score } } }));
    const [advantages] = await advantagesBy('teacher-forcing-reward', [[tokenScored(0, 'teacher', tokenScores)]]);
    assertClose(
      advantages,
      expect(logits).map((baseline, at) => (sum(rewards.slice(at)) - baseline) / 100),
      1e-8,
    );
  }
});

test('teacher-forcing-reward blames the slip, which the teacher found unlikely', async () => {
  const step = await firstStep('teacher-forcing-reward');
  for (const rollout of slipped(step)) assert.ok(rollout.advantages[0] < rollout.advantages.at(-1) - 0.01);
});
