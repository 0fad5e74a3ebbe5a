import assert from 'node:assert/strict';
import { test } from 'node:test';
import { compile } from '../../dist/lab/code/language.js';
import { labLanguage } from '../../dist/data/generated.js';
import { learnability, Referee } from '../../dist/parts/shared/generation/referee.js';
import { groupBy } from '../../dist/util/collections.js';
import { mean, standardDeviation } from '../../dist/util/numbers.js';
import { assertClose } from '../support/numbers.js';
import { trainSmall } from './demo.js';

test('absolute-zero values what is sometimes solved, and takes any input that gives the output', async () => {
  assert.deepEqual([0, 2 / 8, 1].map(learnability), [0, 0.75, 0]);
  const referee = new Referee(labLanguage(), {});
  const square = await referee.puzzleIn('abduction', 'x*x;2', []);
  const verdicts = await Promise.all(['2', '-2', '3', 'x'].map((reply) => referee.solves('abduction', square, reply)));
  assert.deepEqual(verdicts, [true, true, false, null]);
  assert.equal(await referee.puzzleIn('deduction', 'x<;2', []), null);
});

test('absolute-zero solves its own proposals, and compares rollouts within each of six tasks', async () => {
  const { steps } = await trainSmall('lab-code', { with: ['absolute-zero'], set: ['rollout.prompts=8'] });
  const [{ groups, rollouts, metrics }, second] = steps;
  for (const [proposal, , , solution] of groups) {
    const [program, input] = proposal.text.split(';');
    if (proposal.reward === -1) continue;
    assert.equal(solution.problem.prompt, `${proposal.text}=`);
    assert.equal(solution.reward === 1, solution.text === String(compile(program)(Number(input))));
  }
  for (const alike of groupBy(rollouts, ({ sample }) => sample).values()) {
    const rewards = alike.map(({ reward }) => reward);
    for (const { reward, advantage } of alike)
      assertClose(advantage, (reward - mean(rewards)) / (standardDeviation(rewards) + 1e-6), 1e-5);
  }
  const proposed = rollouts.filter(({ sample }) => sample < 3).map(({ reward }) => reward);
  assert.ok(proposed.every((reward) => [-1, -0.5].includes(reward) || (reward < 1 && Number.isInteger(8 * reward))));
  assert.ok(proposed.some((reward) => reward > 0) && proposed.includes(-0.5));
  assert.equal(metrics['self-play/tasks'], proposed.filter((reward) => reward !== -1).length);
  const invented = new Set(rollouts.map(({ text }) => text.split(';')[0]));
  assert.ok(second.groups.some(([{ problem }]) => invented.has(problem.prompt.split(';')[0])));
});
