import assert from 'node:assert/strict';
import { test } from 'node:test';
import { mean } from '../../dist/util/numbers.js';
import { callsOf, firstSteps } from '../support/methods/search-demos.js';
import { episode, rewardsOf, scored } from '../support/methods/search-examples.js';
import { assertClose } from '../support/numbers.js';

test('r1-searcher-plus pays twice the variance of the searches to the right episodes that made fewest', async () => {
  const rewards = async (...episodes) => rewardsOf(await scored('r1-searcher-plus', episodes));
  const [none, one, two] = [[], ['a'], ['a', 'b']];
  assert.deepEqual(
    await rewards(episode(none), episode(two), episode(two, 'Rome'), episode(none, 'Rome')),
    [3, 1, 0, 0],
  );
  assert.deepEqual(await rewards(episode(one), episode(none, 'Rome')), [1.5, 0]);
  assert.deepEqual(await rewards(episode(none), episode([...two, ...two])), [3, 1]);
  assert.deepEqual(await rewards(episode(one), episode(one)), [1, 1]);
  assert.deepEqual(await rewards(episode(none, 'Rome'), episode([{ failed: true }], 'Rome')), [0, -2]);
});

test('r1-searcher-plus pays its bonus to the most frugal right episodes, and imitates the right ones', async () => {
  const [, { groups, rollouts, metrics }] = await firstSteps('r1-searcher-plus');
  const bonuses = groups.flatMap((group) => {
    const counts = group.map((rollout) => callsOf(rollout).length);
    const variance = mean(counts.map((count) => (count - mean(counts)) ** 2));
    const fewest = Math.min(...counts.filter((_, at) => group[at].correct));
    return group.map(({ correct, reward, scores }, at) => {
      const bonus = correct && counts[at] === fewest ? Math.min(2 * variance, 2) : 0;
      assertClose(reward, correct + bonus - (scores.well_formed.value ? 0 : 2), 1e-6);
      return bonus;
    });
  });
  assert.ok(bonuses.some((bonus) => bonus > 0));
  assert.equal(metrics['internalise/examples'], rollouts.filter(({ correct }) => correct).length);
});
