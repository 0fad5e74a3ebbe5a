import assert from 'node:assert/strict';
import { test } from 'node:test';
import { advantagesBy, stepped } from '../parts/shared/steps/support.js';
import { firstStep, slipped } from '../support/methods/step-demos.js';
import { rewarded } from '../support/methods/step-examples.js';
import { assertClose } from '../support/numbers.js';

test('faithrl: three outcomes, and unfaithful steps take the blame but not the praise', async () => {
  const rates = ['rewards.truthful.constants={right: 0.6, wrong: 0.3}'];
  const rollouts = await rewarded('faithrl', ['A:1', "I don't know.", 'A:2'], rates);
  assertClose(
    rollouts.map(({ reward }) => reward),
    [0.3, 0, -0.6],
    1e-12,
  );
  const group = [stepped(0, [1, 0, 1]), stepped(1, [1, 0, 0]), stepped(1, [1, 1, 1], { text: 'aab' })];
  const given = [-2, 2, 2].map((advantage) => Array(3).fill(advantage));
  assert.deepEqual(await advantagesBy('faithrl', [group], { given }), [
    [-1.5, -2, -2],
    [2, 1.5, 2],
    [2, 1.5, 2],
  ]);
});

test("faithrl softens the blame on a wrong completion's right steps", async () => {
  const blamed = slipped(await firstStep('faithrl')).filter(({ advantage }) => advantage < 0);
  assert.ok(blamed.length > 0);
  for (const { advantages, reward } of blamed) {
    assert.equal(reward, -1);
    assertClose(advantages[0], 0.75 * advantages.at(-1), 1e-6);
  }
});
