import assert from 'node:assert/strict';
import { test } from 'node:test';
import { rolloutMetrics } from '../../../../dist/train/rl/rollout-metrics.js';
import { contextOf, partOf } from '../../parts.js';
import { groupOf, rewardsUnder } from '../../sampling.js';

test('given tokens stay out of the metrics and of the rewards that read the sampler', async () => {
  const given = {
    tokens: [1, 2, 3, 4],
    written: Uint8Array.of(0, 0, 1, 1),
    logProbs: [0, 0, -1, -3],
    entropies: [0, 0, 1, 2],
  };
  const group = groupOf([1], () => given);
  const { length, tokens, entropy } = rolloutMetrics([group]);
  assert.deepEqual([length, tokens, entropy], [2, 2, 1.5]);
  const context = contextOf({ rollout: {}, task: { answerCue: 'A:' } });
  assert.deepEqual((await partOf('reward', { type: 'confidence' })).score(group, context), [Math.exp(-2)]);
  assert.equal((await (await partOf('reward', { type: 'phase-entropy' })).score(group, context))[0].value, 1.5);
  const set = ['rewards=[{type: formula, formula: mean_logprob * mean_entropy}]'];
  assert.deepEqual(await rewardsUnder('dps', [{ ...given, text: '' }], set), [-3]);
});
