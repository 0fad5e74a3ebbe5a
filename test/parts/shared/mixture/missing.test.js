// A missing score is never a low one, in the real loop.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { list } from '../../../../dist/index.js';
import { trainSmall } from '../../../methods/demo.js';
import { TINY } from '../../../support/cli.js';
import { scratch } from '../../../support/scratch.js';

const folder = scratch({
  ...TINY,
  'gaps.mjs': `export default { seam: 'reward', create: () => ({ score: (all) => all.map(({ group, sample, text, problem }) =>
    group % 2 || sample === 1 ? null : Number(text === 'A:' + problem.answer)) }) };`,
});
const recipe = join(folder, 'tiny.yaml');
const main = `{type: ${join(folder, 'gaps.mjs')}, name: main}`;
const rewards = `rewards=[${main}, {type: format, weight: 0.1}]`;

async function assertLeftOut(label, set, methods) {
  const { steps } = await trainSmall(recipe, { with: methods, steps: 1, set: [rewards, 'rollout.group=8', ...set] });
  const [{ rollouts, metrics }] = steps;
  const unscored = rollouts.filter(({ scores }) => scores.main.value === null);
  assert.ok(metrics.grad_norm > 0 && unscored.some(({ correct, group }) => correct && group % 2), label);
  for (const { reward, advantage } of unscored) assert.deepEqual([reward, advantage], [null, null], label);
}

test('no algorithm trains on a completion whose main reward is missing, for its whole group or for it alone', async () => {
  for (const { type } of list('parts').parts.filter(({ seam }) => seam === 'algorithm'))
    await assertLeftOut(type, [`algorithm=${type}`]);
});

test('nor does any mixer, or a method that tells right from wrong by the main reward', async () => {
  for (const mixer of ['lexicographic', 'convergence']) await assertLeftOut(mixer, ['algorithm=ppo', `mixer=${mixer}`]);
  for (const method of ['rorecomp', 'stable-reinforce']) await assertLeftOut(method, [], [method]);
});
