import assert from 'node:assert/strict';
import { test } from 'node:test';
import { mean } from '../../dist/util/numbers.js';
import { assertClose } from '../support/numbers.js';
import { trainSmall } from './demo.js';

test('conciseness-reward multiplies a right answer, and leaves a wrong one at 0', async () => {
  const set = ['model=base', 'dataset={source: lab, limit: 16}'];
  const { steps } = await trainSmall('lab-padded', { with: ['conciseness-reward'], steps: 3, set });
  const formula = (right, concise, solved) => right * (1 + concise * (Math.exp(-0.5) + Math.exp(solved)));
  assertClose(formula(1, 0.8, 1 / 4), 2.5124, 1e-4);
  assert.ok(steps[1].rollouts.some(({ reward }) => reward > 1));
  for (const group of steps[1].groups) {
    const solved = mean(group.map(({ correct }) => Number(correct)));
    const expected = group.map(({ correct, scores }) => formula(correct, Math.max(0.1, scores.quality.value), solved));
    assertClose(
      group.map(({ reward }) => reward),
      expected,
      1e-9,
    );
  }
});
