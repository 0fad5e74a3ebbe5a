import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertResumes, trainSmall } from './demo.js';

test('precision-over-diversity stops asking what its pilot never solved', async () => {
  const set = ['dataset.limit=8', 'rollout.group=2', 'sampler.visits=1'];
  const options = { with: ['precision-over-diversity'], steps: 4, set };
  const { steps } = await trainSmall('lab-few', options);
  const pilot = steps.slice(0, 2).flatMap(({ groups }) => groups);
  const solved = pilot.filter((group) => group.some(({ correct }) => correct)).map(([{ problem }]) => problem.id);
  assert.ok(solved.length < 8);
  assert.equal(steps[3].metrics.retired, 8 - solved.length);
  assert.ok(steps.slice(2).every(({ rollouts }) => rollouts.every(({ problem }) => solved.includes(problem.id))));
  await assertResumes('lab-few', options, 2);
});
