import assert from 'node:assert/strict';
import { test } from 'node:test';
import { mean, sum } from '../../dist/util/numbers.js';
import { advantagesBy } from '../parts/shared/steps/support.js';
import { ownDemo } from '../support/methods/step-demos.js';
import { rewarded } from '../support/methods/step-examples.js';
import { assertClose } from '../support/numbers.js';

test('blockwise-advantage: each block answers for its own reward, and weighs the same', async () => {
  async function blocks(stated) {
    const texts = stated.map((line, at) => `The answer is ${at < 2 ? 1 : 2}.\n${line}`);
    const group = await rewarded('blockwise-advantage', texts);
    const advantages = await advantagesBy('blockwise-advantage', [group], { set: ['advantage.scale=none'] });
    // Under the mean over a sequence, each of two blocks should add half its advantage.
    return [0, 17].map((start) =>
      advantages.map((own) => (2 * sum(own.slice(start, start ? undefined : 17))) / own.length),
    );
  }
  const [first, second] = await blocks([0.9, 0.6, 0.8, 0.2].map((stated) => `Confidence: ${stated}`));
  assertClose(first, [0.5, 0.5, -0.5, -0.5], 1e-6);
  assertClose(second, [0.075, -0.075, -0.3, 0.3], 1e-6);
  const [same, other] = await blocks(['1', '7', '0', '0'].map((stated) => `Confidence: ${stated}`));
  assertClose(same, first, 1e-6);
  assertClose(other, [0.5, -0.5, 0, 0], 1e-6);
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
