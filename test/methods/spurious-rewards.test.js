import assert from 'node:assert/strict';
import { test } from 'node:test';
import { answerOf } from '../support/methods/weak-rewards.js';
import { trainSmall } from './demo.js';

test("spurious-rewards pays without regard to the answer, or for the starting model's fixed vote", async () => {
  const run = (reward, steps = 1) =>
    trainSmall('lab', { with: ['spurious-rewards'], steps, set: ['dataset.limit=4', ...reward] });
  const [{ rollouts: tossed }] = (await run([])).steps;
  assert.equal(new Set(tossed.map(({ reward, correct }) => `${reward} ${correct}`)).size, 4);
  const [{ rollouts: formed }] = (await run(['rewards.outcome={type: format}', 'rollout.temperature=1.5'])).steps;
  assert.ok(formed.some(({ reward, correct }) => reward === 1 && !correct));

  const vote = 'rewards.outcome={type: vote, voters: reference, samples: 2}';
  const voted = (await run([vote], 2)).steps.flatMap(({ rollouts }) => rollouts);
  const labelOf = ({ scores }) => scores.vote.reason.replace('the vote is ', '');
  const labels = new Map(voted.map((rollout) => [rollout.problem.id, labelOf(rollout)]));
  for (const rollout of voted)
    assert.equal(rollout.reward, Number(answerOf(rollout) === labels.get(rollout.problem.id)));
  const [{ rollouts: wrong }] = (await run([vote, 'rewards.outcome.labels=wrong'])).steps;
  for (const { problem, reward } of wrong) assert.equal(reward === null, labels.get(problem.id) === problem.answer);
  assert.ok(wrong.some(({ reward }) => reward !== null));
});
