import assert from 'node:assert/strict';
import { test } from 'node:test';
import { trainSmall } from '../../methods/demo.js';
import { BRIEF } from '../../support/methods/reward-models.js';
import { assertClose } from '../../support/numbers.js';

test('a reward model gives a score after every sampled token', async () => {
  const { steps } = await trainSmall('lab-rm', { steps: 1, set: [...BRIEF, 'rewards.quality.per=token'] });
  for (const group of steps[0].groups) {
    assert.equal(new Set(group.map(({ scores }) => scores.quality.before)).size, 1);
    for (const {
      tokens,
      scores: { quality },
    } of group) {
      assert.equal(quality.tokenScores.length, tokens.length);
      assertClose(quality.tokenScores.at(-1), quality.value, 1e-3);
    }
  }
});
