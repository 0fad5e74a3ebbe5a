import assert from 'node:assert/strict';
import { test } from 'node:test';
import { firstStep, rewardsOf } from '../support/methods/judged.js';

test('clarity pays a lucky guess no more than an honest mistake', async () => {
  const { rollouts } = await firstStep('clarity', ['rollout.prompts=8']);
  const paid = { 'true,true': 1, 'true,false': 0, 'false,true': 0, 'false,false': -1 };
  const kinds = rollouts.map(({ correct, text }) => String([correct, /=(\d+)\nA:\1$/.test(text)]));
  assert.deepEqual(
    rewardsOf(rollouts),
    kinds.map((kind) => paid[kind]),
  );
  assert.equal(new Set(kinds).size, 4);
});
