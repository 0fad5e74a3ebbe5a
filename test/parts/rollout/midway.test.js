import assert from 'node:assert/strict';
import { test } from 'node:test';
import { rollOut } from '../../../dist/train/rl/roll-out.js';
import { range } from '../../../dist/util/collections.js';
import { contextOf, partOf } from '../parts.js';
import { asked, made, settings, task, writing } from '../../support/methods/branch-examples.js';

test('midway cuts only where the context has room for an answer', async () => {
  const midway = await partOf('rollout', { type: 'midway' });
  const prompts = range(8).map((group) => ({ ...asked, group }));
  const cutWith = (room) => {
    const policy = { ...writing(() => 'a\nb\nc\nA:1'), contextLength: asked.context.length + room };
    return rollOut(prompts, [midway], made.seed, contextOf({ task, rollout: settings, models: { policy } }));
  };
  const forced = (await cutWith(5)).filter(({ origin }) => origin === 'probe');
  assert.equal(forced.length, 8 * 4);
  assert.deepEqual(new Set(forced.map(({ text }) => text.split('A:')[0])), new Set(['', 'a\n']));
  assert.deepEqual(await cutWith(2), []);
});
