import assert from 'node:assert/strict';
import { test } from 'node:test';
import { compensationChance } from '../../dist/parts/modifier/short-first.js';
import { minibatchesOf } from '../../dist/train/rl/learn.js';
import { range } from '../../dist/util/collections.js';
import { batchAfter } from '../parts/loop.js';
import { contextOf, partOf, rolloutOf } from '../parts/parts.js';
import { throughCheckpoint, withAdvantage } from '../support/methods/replay-examples.js';
import { plain, run } from '../support/methods/sampling-demos.js';
import { assertClose } from '../support/numbers.js';

test('rorecomp: the longest right and the shortest wrong wait until they fill a batch', async () => {
  const modifier = await partOf('modifier', { type: 'short-first' });
  modifier.preflight({ rollout: { prompts: 1, group: 4 } });
  const lengths = [10, 20, 30, 40, 50, 15, 25, 35, 45, 55];
  const rollouts = lengths.map((length, at) => withAdvantage(rolloutOf(+(at < 5), length), at < 5 ? 1 : -1));
  const shown = (batch) => batch.map(({ tokens, advantages }) => tokens.length * advantages.at(-1));
  async function updatesAt(context) {
    const batch = await batchAfter({ modifiers: [modifier] }, rollouts, context);
    return minibatchesOf(batch, { updates: { epochs: 1, minibatches: 1 }, seed: 1 }, context.step).map(shown);
  }
  const first = [10, 20, 30, 40, -25, -35, -45, -55];
  assert.deepEqual(await updatesAt(contextOf()), [first]);
  throughCheckpoint(modifier);
  assert.deepEqual(await updatesAt(contextOf()), [first, [50, -15, 50, -15]]);
  assertClose(
    [0, 0.5, 1].map((progress) => compensationChance(progress, 0.2)),
    [1, 0.5, 0.2],
    1e-12,
  );
  let late = 0;
  for (const at of range(400)) late += (await updatesAt(contextOf({ step: 1e6 - at, totalSteps: 1e6 }))).length - 1;
  assertClose(late / 200, 0.2, 0.07);
});

test("rorecomp trains on short right and long wrong completions with GRPO's advantages, and later on the rest", async () => {
  const { steps } = await run('rorecomp', {
    set: ['modifiers.short-first.share=0.3', 'modifiers.short-first.floor=1'],
  });
  const before = (await plain()).steps[0].groups;
  steps[0].groups.forEach((group, number) =>
    group.forEach(({ advantage, correct, length }, at) => {
      if (advantage === null) return;
      assert.equal(advantage, before[number][at].advantage);
      const waiting = group.filter((other) => other.advantage === null && other.correct === correct);
      assert.ok(waiting.every((other) => (correct ? other.length >= length : other.length <= length)));
    }),
  );
  assert.deepEqual(
    steps.map(({ metrics }) => metrics['short-first/replayed']),
    [0, 32],
  );
});
