import assert from 'node:assert/strict';
import { test } from 'node:test';
import { byteTokenizer } from '../../../dist/model/byte-tokenizer.js';
import { monteCarloValues } from '../../../dist/parts/shared/steps/continuations.js';
import { contextOf, partOf } from '../parts.js';
import { asked, said, settings, task, writing } from '../../support/methods/branch-examples.js';

test('continuations value each step, and equal prefixes share theirs', async () => {
  const read = [];
  const policy = writing((text, index) => (read.push(text), text.includes('bad') || index % 4 === 0 ? 'A:1' : 'A:42'));
  const reward = await partOf('reward', { type: 'continuations' });
  const context = contextOf({ task, rollout: settings, models: { policy } });
  const [first, second] = await reward.score([said('ok\nbad\nA:1'), said('ok\nA:42')], context);
  assert.deepEqual([first.before, ...first.steps.map(({ value }) => value), first.value], [0.75, 0.75, 0, null, 0.5]);
  assert.deepEqual(
    second.steps.map(({ value }) => value),
    [0.75, null],
  );
  assert.equal(read.length, 3 * 4);

  const full = { ...policy, tokenizer: byteTokenizer, contextLength: asked.context.length + 3 };
  const cuts = [0, 3].map((kept) => ({ reply: said('ok\nA:42'), kept }));
  assert.deepEqual(await monteCarloValues(full, cuts, { task, count: 4, seed: 1, settings }), [0.75, null]);
});
