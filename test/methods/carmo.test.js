import assert from 'node:assert/strict';
import { test } from 'node:test';
import { sum } from '../../dist/util/numbers.js';
import { firstStep, qualityOf, someDiffer } from '../support/methods/judged.js';

test('carmo asks once for each prompt and once for each distinct completion', async () => {
  const { rollouts, groups, metrics } = await firstStep('carmo');
  assert.equal(
    metrics['judge_calls/quality'],
    sum(groups.map((group) => 1 + new Set(group.map(({ text }) => text)).size)),
  );
  for (const rollout of rollouts)
    assert.ok(Math.abs(rollout.reward - qualityOf(rollout)) <= 0.125 + 1e-9 && (4 * rollout.reward) % 1 === 0);
  someDiffer(rollouts);
});
