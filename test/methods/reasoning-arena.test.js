import assert from 'node:assert/strict';
import { test } from 'node:test';
import { firstStep, qualityOf } from '../support/methods/judged.js';

test('reasoning-arena leaves mixed groups alone, and gives the others something to learn from', async () => {
  const { groups, metrics } = await firstStep('reasoning-arena', ['rollout.prompts=12', 'rollout.group=3']);
  const tied = groups.filter((group) => new Set(group.map(({ correct }) => correct)).size === 1);
  for (const { reward, correct } of groups.filter((group) => !tied.includes(group)).flat())
    assert.equal(reward, Number(correct));
  for (const group of tied)
    for (const a of group) for (const b of group) if (qualityOf(a) > qualityOf(b)) assert.ok(a.advantage > b.advantage);
  assert.ok(tied.length < groups.length && tied.flat().some(({ advantage }) => advantage > 0.5));
  assert.equal(metrics['judge_calls/quality'] + metrics['judge_cached/quality'], 3 * tied.length);
  assert.deepEqual([metrics['reward/routed'], metrics['missing/quality']], [tied.length / 12, 0]);
});
