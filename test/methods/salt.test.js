import assert from 'node:assert/strict';
import { test } from 'node:test';
import { mean } from '../../dist/util/numbers.js';
import { episodeOf } from '../parts/shared/episode/episodes.js';
import { credit, firstStep } from '../support/methods/turn-demos.js';
import { credited, replyOf } from '../support/methods/turn-examples.js';
import { assertClose } from '../support/numbers.js';

const acting = (...actions) =>
  episodeOf(
    0,
    actions.map((action) => (action.length ? { action } : action)),
  );

test('salt averages the steps that are shared, and leaves the rest', async () => {
  assert.deepEqual(await credited('salt', [acting('a', 'b'), acting(' a', 'c')], [1, -1]), [
    [0, 1],
    [0, -1],
  ]);
  const apart = [acting('a', 'b'), acting({ action: 'a', observation: 'other' }, 'b')];
  assert.deepEqual(await credited('salt', apart, [1, -1]), [
    [1, 1],
    [-1, -1],
  ]);
});

test('salt merges steps at different positions once their histories agree', async () => {
  const group = [acting(...'xabcd'), acting(...'yzabcd')];
  assert.deepEqual(await credited('salt', group, [3, -1]), [
    [3, 3, 3, 3, 1],
    [-1, -1, -1, -1, -1, 1],
  ]);
  const shorter = await credited('salt', group, [3, -1], { set: ['modifiers.graph.constants.history=1'] });
  assert.deepEqual(shorter, [
    [3, 3, 1, 1, 1],
    [-1, -1, -1, 1, 1, 1],
  ]);
});

test("salt compares a turn's calls, not the thought before them, and cuts a single completion into lines", async () => {
  const calling = (text, args) => episodeOf(0, [{ text, calls: [{ name: 'f', arguments: args, text: 'o' }] }]);
  const group = [calling('hm', { a: 1, b: 2 }), calling('so', { b: 2, a: 1 }), calling('hm', { a: 2 })];
  assert.deepEqual(await credited('salt', group, [1, 0, -1]), [[0.5], [0.5], [-1]]);
  assert.deepEqual(await credited('salt', [replyOf(1, 'a\nb'), replyOf(0, 'a\nc')], [1, -1]), [
    [0, 0, 1],
    [0, 0, -1],
  ]);
});

test('salt gives a turn the mean advantage of the episodes that began alike', async () => {
  const { before, after } = await firstStep('salt');
  before.groups.forEach((group, index) => {
    const opening = ({ turns }, at) => JSON.stringify(turns.slice(0, at + 1).map(({ action }) => action));
    const shared = (own, at) =>
      mean(group.filter((other) => opening(other, at) === opening(own, at)).map(({ advantage }) => advantage));
    for (const rollout of after.groups[index])
      assertClose(
        credit(rollout),
        rollout.turns.map((_, at) => shared(rollout, at)),
        1e-6,
      );
  });
});
