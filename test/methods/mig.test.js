import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createPart } from '../../dist/parts/registry.js';
import { mean, standardDeviation } from '../../dist/util/numbers.js';
import { evaluate, exampleOf, rolloutOf } from '../parts/parts.js';
import { scored, stepOf } from '../support/methods/branch-demos.js';
import { believing, made, said, under } from '../support/methods/branch-examples.js';
import { assertClose } from '../support/numbers.js';

test('mig: only new highs are paid, on the reasoning, and only right completions are imitated', async () => {
  const levels = { '?': -3, a: -2, b: -2.5, c: -1, d: -1.2, x: -9 };
  const policy = believing((text) => Math.exp(levels[/(.)\n?A:$/.exec(text)[1]]));
  const rollouts = ['a\nb\nc\nd\nA:17', 'a\nx\nb\nc\nd\nA:17', 'A:17'].map((text) => said(text));
  const gains = await under('mig', { rollouts, policy, set: ['modifiers.gains.add=gain'] });
  assertClose(gains.advantages[0], [1, 0, 1, 0], 1e-6);
  // S = (2, 2, 0), whose z-score is 1 / sqrt(3).
  const { advantages, recipe, context } = await under('mig', { rollouts, policy });
  assertClose(advantages.flat(), [0.57735, 0, 0.57735, 0, 0], 1e-5);

  const loss = await createPart(
    'loss',
    recipe.losses.find(({ name }) => name === 'self-imitation'),
    made,
  );
  const outputs = [2, 3].map((length) => ({ logProbs: Array(length).fill(-length) }));
  const valueOf = (...outcomes) =>
    evaluate(
      loss.prepare(
        outcomes.map((outcome, at) => exampleOf(rolloutOf(outcome, 2 + at))),
        context,
      ),
      outputs,
    ).value;
  assertClose([valueOf(0, 1), valueOf(0, 0)], [0.1 * 3, 0], 1e-7);
});

const zScore = (value, values) => (value - mean(values)) / (standardDeviation(values) + 1e-6);

test("mig adds the z-score of the best likelihood's rise to the reasoning alone", async () => {
  const { groups } = await stepOf('mig');
  const rise = ({ scores: { belief } }) => Math.max(0, ...scored(belief).map(({ value }) => value - belief.before));
  for (const group of groups) {
    for (const rollout of group.filter(({ text }) => text.includes('='))) {
      const outcome = zScore(
        rollout.reward,
        group.map(({ reward }) => reward),
      );
      const expected = [outcome + zScore(rise(rollout), group.map(rise)), outcome];
      assertClose([rollout.advantages[0], rollout.advantages.at(-1)], expected, 1e-3);
    }
  }
  assert.ok(groups.flat().some((rollout) => rise(rollout) > 1));
});
