import assert from 'node:assert/strict';
import { test } from 'node:test';
import { stepOf } from '../support/methods/branch-demos.js';
import { asked, problem, under, writing } from '../support/methods/branch-examples.js';
import { assertClose } from '../support/numbers.js';

test('scrl: subproblems count until the first failure, and are compared one by one', async () => {
  const columns = { subproblems: [{ question: 'What is 40+1?', answer: 41 }] };
  const tagged = [
    [41, 42],
    [41, 7],
    [7, 42],
  ].map(([a, b]) => `-<p1>${a}</p1>-<p2>${b}</p2>`);
  const policy = writing((text, index) =>
    text.includes('1. What is 40+1?') ? [...tagged, 'no tags'][index - 4] : `A:${41 + (index % 2)}`,
  );
  const prompt = { ...asked, problem: { ...problem, columns } };
  const { scored, advantages } = await under('scrl', { policy, prompt, group: 8 });
  assert.deepEqual(
    scored.map(({ measured }) => Number(!measured)),
    [0, 0, 0, 0, 1, 1, 1, 1],
  );
  assert.deepEqual(advantages.slice(0, 4).flat(), [-1, 1, -1, 1]);
  const expected = [[0, 1, 0, 1.732], [0, 1, 0, -0.577], [0, -1, 0, -0.577], [0]];
  assertClose(advantages.slice(4).flat(), expected.flat(), 1e-3);
});

test('scrl credits a wrong completion for the subproblems that it reached', async () => {
  const { groups } = await stepOf('scrl', 'rollout.prompts=8');
  const climbers = groups.flatMap((group) => group.slice(4));
  assert.ok(groups.flatMap((group) => group.slice(0, 4)).every(({ advantages }) => new Set(advantages).size === 1));
  assert.ok(climbers.some(({ correct, advantages }) => !correct && advantages[0] > 0));
  for (const { text, problem, scores } of climbers.filter((one) => one.problem.columns.steps <= 4))
    assert.equal(scores.subproblems.steps[0].value === 1, text.includes(problem.completion.match(/=\d+\n/)[0]));
});
