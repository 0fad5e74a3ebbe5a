import assert from 'node:assert/strict';
import { test } from 'node:test';
import { labLanguage } from '../../dist/data/generated.js';
import { weightsOf } from '../../dist/parts/modifier/rare-checks.js';
import { mean, sum } from '../../dist/util/numbers.js';
import { passesOf } from '../support/methods/code.js';
import { assertClose } from '../support/numbers.js';
import { demo, trainSmall } from './demo.js';

test('verpo counts two duplicate easy tests as about one', () => {
  weightsOf([1, 1, 0.25], 2).forEach((weight, at) => assertClose(weight, [0.0677, 0.0677, 0.6064][at], 1e-4));
  assert.deepEqual(weightsOf([0, 0], 2), [0.5, 0.5]);
});

for (const recipe of ['lab-code', 'lab-code-revise']) {
  test(`verpo adds each attempt's weighted tests to the discounted outcome, in ${recipe}`, async () => {
    const { steps } = await trainSmall(recipe, { with: ['verpo'], steps: 1 });
    for (const group of steps[0].groups) {
      const attempts = group.map(({ turns, text, problem }) =>
        (turns ?? [{ text, start: 0 }]).map(({ text: own, start }) => {
          return { start, passes: passesOf(labLanguage().programIn(own) ?? '', problem) };
        }),
      );
      const rates = [0, 1, 2, 3, 4, 5].map((at) => mean(attempts.flat().map(({ passes }) => passes[at])));
      const weights = weightsOf(rates, 2);
      const dense = ({ passes }) => sum(passes.map((passed, at) => passed * weights[at]));
      const outcomes = attempts.map((own) => (own.at(-1).passes.every(Boolean) ? 0.95 ** own.length : 0));
      attempts.forEach((own, at) => {
        for (const attempt of own) {
          const expected = outcomes[at] - mean(outcomes) + dense(attempt) - mean(attempts.flat().map(dense));
          assertClose(group[at].advantages[attempt.start], expected, 1e-5);
        }
      });
    }
    assert.ok(recipe === 'lab-code' || steps[0].rollouts.some(({ turns }) => turns.length > 1));
  });
}

test('verpo learns from a group in which nothing passes every test, where GRPO cannot', async () => {
  const { plain, changed } = await demo('verpo', { steps: 1, set: ['rollout.prompts=16', 'rollout.group=4'] });
  const [before, after] = [plain, changed].map(({ steps }) =>
    steps[0].groups.filter((group) => group.every(({ correct }) => !correct)).flat(),
  );
  assert.ok(before.every(({ advantage }) => advantage === 0) && after.some(({ advantage }) => advantage > 0));
});
