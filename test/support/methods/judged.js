// The methods that ask a judge, on their demos, where the lab's checker stands in for it.
import assert from 'node:assert/strict';
import { sum } from '../../../dist/util/numbers.js';
import { demoOf, trainSmall } from '../../methods/demo.js';

export const firstStep = async (method, set = []) =>
  (await trainSmall(demoOf(method), { with: [method], steps: 1, set })).steps[0];
export const rewardsOf = (rollouts) => rollouts.map(({ reward }) => reward);
export const someDiffer = (rollouts) => assert.ok(rollouts.some(({ reward, correct }) => reward !== Number(correct)));

/** Whether each line is right, the answer's last, worked out apart from the lab's own checker. */
export function verdictsOn({ text, problem }) {
  const [start, ...moves] = problem.prompt.match(/[+-]?\d+/g);
  const lines = text.split('\n');
  const results = [start, ...lines.map((line) => line.split('=')[1])];
  return lines.map((line, at) =>
    at < lines.length - 1
      ? line === `${results[at]}${moves[at]}=${Number(results[at]) + Number(moves[at])}`
      : at === moves.length && line === `A:${results[at]}`,
  );
}

export const qualityOf = (rollout) => {
  const verdicts = verdictsOn(rollout);
  return sum(verdicts.map(Number)) / Math.max(verdicts.length, rollout.problem.columns.steps + 1);
};
