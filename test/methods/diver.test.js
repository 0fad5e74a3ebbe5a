import assert from 'node:assert/strict';
import { test } from 'node:test';
import { rewardsUnder } from '../parts/sampling.js';
import { run } from '../support/methods/sampling-demos.js';
import { assertClose } from '../support/numbers.js';

test('diver: only right completions are paid, for capped shares of new equations and words', async () => {
  const paid = (texts, off) =>
    rewardsUnder(
      'diver',
      texts.map((text) => ({ text })),
      [`rewards.${off}-diversity.weight=0`],
    );
  assertClose(await paid(['$a$ \\(b\\)\nA:18', '\\[a\\]\nA:18', 'A:18', '$c$\nA:17'], 'text'), [1.042, 1, 1, 0], 1e-12);
  const same = 'one two three four five\nA:18';
  assertClose(await paid([same, same], 'equation'), [1, 1], 1e-12);
  assertClose(await paid([same, 'so\nA:18'], 'equation'), [1.091, 1.091], 1e-12);
  assertClose(await paid([same], 'equation'), [1], 0);
});

test('diver pays right completions for their wording', async () => {
  const [{ rollouts }] = (await run('diver', { steps: 1 })).steps;
  const expected = rollouts.map(
    ({ correct, scores }) => correct * (1 + 0.1 * Math.min(0.91, scores['text-diversity'].value)),
  );
  assert.ok(Math.max(...expected) > 1);
  assertClose(
    rollouts.map(({ reward }) => reward),
    expected,
    1e-9,
  );
});
