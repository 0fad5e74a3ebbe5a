import assert from 'node:assert/strict';
import { test } from 'node:test';
import { mean, standardDeviation, sum } from '../../dist/util/numbers.js';
import { episodeOf, partIn } from '../parts/shared/episode/episodes.js';
import { firstStep } from '../support/methods/turn-demos.js';
import { credited, rewarded } from '../support/methods/turn-examples.js';
import { assertClose } from '../support/numbers.js';

test("userrl scores an episode by its discounted rewards, and shares its advantage by each turn's credit", async () => {
  const scoreOf = async (episode, set) => (await (await partIn('userrl', 'rewards', set)).score([episode]))[0];
  const late = rewarded(1, 0, null, 1);
  assertClose((await scoreOf(late)).value, 0.64, 1e-12);
  assertClose(
    (await scoreOf(late, ['rewards.trajectory.total=mean', 'rewards.trajectory.discount=1'])).value,
    1 / 3,
    1e-12,
  );

  async function shares(credit, episode) {
    const scored = { ...episode, scores: { trajectory: await scoreOf(episode) } };
    return (await credited('userrl', [scored], [1], { set: [`modifiers.shares.define.credit=${credit}`] }))[0];
  }
  assert.deepEqual(await shares('equal', late), [1, 1, 1]);
  assertClose(await shares('to_go', late), [0.7869, 0.9836, 1.2295], 1e-4);
  assertClose(
    await shares('mapped', rewarded(1, 0, 0.5, 1)),
    [0.5, 0.8655, 1].map((own) => own / (2.3655 / 3)),
    1e-4,
  );
  assert.deepEqual(await shares('to_go', rewarded(0, 0, 0)), [0, 0]);
  // The mean credit is over the tokens that have any: (3 * 1.8 + 1) / 4.
  const uneven = episodeOf(1, [{ text: 'abc', reward: 1 }, { text: 'a', reward: 1 }, { reward: 0 }]);
  assertClose(await shares('to_go', uneven), [1.8 / 1.6, 1 / 1.6, 0], 1e-6);
});

test('userrl compares the discounted rewards of the turns', async () => {
  for (const group of (await firstStep('userrl')).after.groups) {
    const scores = group.map(({ turns }) => sum(turns.map(({ reward }, at) => reward * 0.8 ** at)));
    const expected = scores.map((score) => (score - mean(scores)) / (standardDeviation(scores) + 1e-6));
    assertClose(
      group.map(({ advantage }) => advantage),
      expected,
      1e-5,
    );
  }
});
