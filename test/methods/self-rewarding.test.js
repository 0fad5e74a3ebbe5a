import assert from 'node:assert/strict';
import { test } from 'node:test';
import { pairsOf } from '../../dist/parts/shared/losses/pairing.js';
import { contextOf, exampleOf, partOf, rolloutOf } from '../parts/parts.js';
import { BRIEFLY_TAUGHT, FEW, named, recipeWith, said } from '../support/methods/trained-judges.js';
import { assertClose } from '../support/numbers.js';
import { demoOf, trainSmall } from './demo.js';

test('self-rewarding pairs the highest mean of three verdicts with the lowest, and skips a tie', async () => {
  const reward = await partOf('reward', named((await recipeWith('self-rewarding')).rewards, 'quality'));
  async function pairsBy(verdicts) {
    const answers = verdicts.flat().values();
    const generate = async (all) => all.map(() => said(`Score: ${answers.next().value}`));
    const replies = verdicts.map((_, at) =>
      rolloutOf(0, 1, { text: `Reply ${at}`, problem: { prompt: 'Q', columns: {} } }),
    );
    const scores = await reward.score(
      replies,
      contextOf({ models: { policy: { generate, score: async () => [], contextLength: 4096 } } }),
    );
    return pairsOf(replies.map((reply, at) => exampleOf({ ...reply, reward: scores[at].value })));
  }
  assert.deepEqual(
    await pairsBy([
      [4, 5, 3],
      [2, 2, 2],
      [5, 5, 5],
      [3, 3, 3],
    ]),
    [[2, 1]],
  );
  assert.deepEqual(
    await pairsBy([
      [5, 5, 5],
      [5, 'none', 5],
    ]),
    [],
  );
});

test('in self-rewarding, the model that began the round does the judging', async () => {
  const runAt = async (lr) => {
    const set = [...BRIEFLY_TAUGHT, FEW, 'rollout.prompts=8', 'algorithm.round=2', `train.lr=${lr}`];
    return (await trainSmall(demoOf('self-rewarding'), { with: ['self-rewarding'], set })).steps;
  };
  const [moved, still] = [await runAt(3e-3), await runAt(0)];
  const judged = ({ rollouts }) => rollouts.map(({ scores }) => scores.quality);
  assert.deepEqual(judged(moved[1]), judged(still[1]));
  assertClose(moved[0].metrics.loss, Math.LN2, 1e-9);
  assert.ok(moved[0].metrics.pairs > 0 && Math.abs(moved[1].metrics.loss - Math.LN2) > 0.01);
  for (const { reward, scores } of moved[0].rollouts) assert.equal(reward, scores.quality.value);
});
