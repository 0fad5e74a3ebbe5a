import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createPart } from '../../dist/parts/registry.js';
import { mean } from '../../dist/util/numbers.js';
import { modifiedBy } from '../parts/loop.js';
import { contextOf } from '../parts/parts.js';
import { firstSteps } from '../support/methods/search-demos.js';
import { assertAllClose, creation, episode, rewardsOf, scored } from '../support/methods/search-examples.js';

const stepScores = ({ scores }) => scores.overlap_score.steps?.map(({ value }) => value);

test("lets scores the best episodes' searches for novelty, and the others' by the best one-to-one match", async () => {
  const { rollouts } = await scored('lets', [
    episode(['ab', 'ab', 'bc']),
    episode(['wxyz', 'wx']),
    episode(['wxy', 'yz', 'k'], 'Rome'),
    episode([], 'Rome'),
    episode(['ab', { failed: true }]),
  ]);
  // A greedy pairing would give the third episode 3/4 and 0.
  const expected = [[1, 0, 1 - 1 / 3, null], [1, 0.5, null], [2 / 3, 0.5, 0, null], [null], undefined];
  assert.deepEqual(rollouts.map(stepScores), expected);
  assertAllClose(rewardsOf({ rollouts }), [1, 1, 0.1, 0.1, 0]);

  const unsolved = await scored('lets', [episode(['a', 'a'], 'Paris France'), episode(['a', 'b'], 'Rome')]);
  assert.deepEqual(unsolved.rollouts.map(stepScores), [
    [1, 0, null],
    [null, null, null],
  ]);
});

test("lets rescales each search's advantage by its z-score, with the sample deviation as in the authors' code", async () => {
  const { recipe, rollouts } = await scored('lets', [episode(['a', 'a']), episode(['a', 'b'], 'Rome'), episode(['z'])]);
  const modifier = await createPart('modifier', recipe.modifiers[0], creation);
  const given = rollouts.map(({ tokens }, at) => Float32Array.from(tokens, () => [1, -1, 1][at]));
  const [winner, loser, single] = await modifiedBy(modifier, given, [rollouts], contextOf());
  const turnStarts = (advantages) => [...advantages].filter((_, at) => at % 3 === 0);
  const shift = 0.1 * Math.SQRT1_2;
  assertAllClose(turnStarts(winner), [1 + shift, 1 - shift, 1]);
  assertAllClose(turnStarts(loser), [-1 + shift, -1 - shift, -1]);
  assert.deepEqual(turnStarts(single), [1, 1]);
});

test('lets gives a repeated search less credit than a new one', async () => {
  const [, { rollouts }] = await firstSteps('lets');
  const uneven = rollouts.filter(({ advantages, advantage, scores }) => {
    const values = scores.overlap_score.steps?.flatMap(({ value }) => value ?? []) ?? [];
    return advantages && Math.abs(advantage) > 1e-6 && new Set(values).size > 1;
  });
  assert.ok(uneven.length > 0);
  for (const { advantages, turns, scores } of uneven) {
    const answering = advantages[turns.at(-1).start];
    const searches = scores.overlap_score.steps.slice(0, -1).map(({ value }) => value);
    searches.forEach((value, at) =>
      assert.equal(Math.sign(advantages[turns[at].start] - answering), Math.sign(value - mean(searches))),
    );
  }
});
