import assert from 'node:assert/strict';
import { test } from 'node:test';
import { mean } from '../../dist/util/numbers.js';
import { assertRewards, brief, column } from '../support/methods/reward-demos.js';
import { problem, RIGHT, sized, under, WRONG } from '../support/methods/reward-examples.js';
import { assertClose } from '../support/numbers.js';
import { trainSmall } from './demo.js';

test("adaptive-effort-control: the card's hard and soft gates, at any scale", async () => {
  const asked = { problem: { ...problem, columns: { effort: 0.8 } } };
  const rewardsOf = async (batch, set) => (await under('adaptive-effort-control', batch, { set })).rewards;
  for (const scale of [1, 3]) {
    const batch = [sized(RIGHT, 100 * scale, asked), sized(RIGHT, 300 * scale, asked), sized(WRONG, 50 * scale, asked)];
    assert.deepEqual(await rewardsOf(batch), [1, 0, 0]);
    assertClose(await rewardsOf(batch, ['rewards.outcome.constants.softness=0.1']), [0.9526, 0.0009, 0], 1e-4);
  }
  assert.deepEqual(await rewardsOf([sized(WRONG, 5, asked), sized(WRONG, 9, asked)]), [0, 0]);
});

test('adaptive-effort-control: a group shares the effort in its prompt, and is paid within it', async () => {
  // A model that has hardly seen the request still guesses right now and then.
  const set = ['stages.asked.train.steps=30', 'rollout.prompts=16', 'rollout.effort.percents=[50, 150]'];
  const [step] = (await trainSmall('lab-effort', brief(['adaptive-effort-control'], set, 1))).steps;
  for (const { problem } of step.rollouts) assert.ok(problem.prompt.endsWith(`?${100 * problem.columns.effort}%`));
  assertRewards(step, ({ correct, length, group, problem }) => {
    const usual = mean(
      column(
        step.groups[group].filter((other) => other.correct),
        'length',
      ),
    );
    return Number(correct && length / usual < problem.columns.effort);
  });
  assert.ok(step.metrics.reward > 0);
});
