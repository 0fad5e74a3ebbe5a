import assert from 'node:assert/strict';
import { test } from 'node:test';
import { mean } from '../../dist/util/numbers.js';
import { episodeOf } from '../parts/shared/episode/episodes.js';
import { credit, firstStep } from '../support/methods/turn-demos.js';
import { credited, replyOf } from '../support/methods/turn-examples.js';
import { assertClose } from '../support/numbers.js';

test('aem scales turns by their entropy, unless the spread is small', async () => {
  const unsure = (...entropies) =>
    episodeOf(
      0,
      entropies.map((entropy) => ({ entropy, observation: 'a long one' })),
    );
  assertClose((await credited('aem', [unsure(0.2, 0.6), unsure(1)], [1, -1])).flat(), [1.519, 0.922, -0.559], 1e-3);
  assert.deepEqual(await credited('aem', [unsure(0.5, 0.55)], [2]), [[2, 2]]);
  const replies = [[0.1, 0.1, 0.4], [0.6], [1]].map((entropies) =>
    replyOf(0, 'a\nb'.slice(0, entropies.length), { entropies }),
  );
  assertClose((await credited('aem', replies, [1, 1, 1])).flat(), [1.519, 1.519, 1.519, 0.922, 0.559], 1e-3);
});

test("aem's factors average 1 in a group, and span at most a factor of e", async () => {
  const { before, after } = await firstStep('aem');
  const spans = after.groups.flatMap((group, index) => {
    if (before.groups[index][0].advantage === 0) return [];
    const factors = group.flatMap((rollout, at) =>
      credit(rollout).map((own) => own / before.groups[index][at].advantage),
    );
    assertClose(mean(factors), 1, 1e-5);
    return Math.max(...factors) / Math.min(...factors);
  });
  assertClose(Math.max(...spans), Math.E, 1e-4);
});
