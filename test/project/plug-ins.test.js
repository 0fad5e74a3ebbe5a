// The plug-ins that docs/plug-ins.md shows, run from a folder with nothing else in it.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { trainSmall } from '../methods/demo.js';
import { root } from '../support/needs.js';
import { assertClose } from '../support/numbers.js';
import { scratch } from '../support/scratch.js';

const blocks = readFileSync(join(root, 'docs/plug-ins.md'), 'utf8').matchAll(/^```[jt]s\n\/\/ (\S+)\n(.*?)^```/gms);
const folder = scratch({
  ...Object.fromEntries([...blocks].map(([, name, code]) => [name, code])),
  'flat.mjs':
    "export default { seam: 'advantage', create: () => ({ estimate: (groups) => groups.flat().map(() => 1) }) };",
});
const stepWith = async (...set) =>
  (
    await trainSmall('lab', {
      steps: 1,
      set: ['rollout.prompts=8', ...set.map((one) => one.replace('./', `${folder}/`))],
    })
  ).steps[0];

test('the filter drops the groups whose rewards are alike', async () => {
  const { groups } = await stepWith('filters=[{type: ./mixed.mjs, spread: 0.5}]');
  const isMixed = groups.map((group) => new Set(group.map(({ reward }) => reward)).size > 1);
  assert.deepEqual(
    groups.map((group) => group.every(({ trained }) => trained)),
    isMixed,
  );
  assert.ok(isMixed.includes(true));
});

test("the estimator takes away each group's median", async () => {
  const { groups } = await stepWith('advantage=./median.ts');
  for (const group of groups) {
    const right = group.filter(({ reward }) => reward === 1).length;
    const median = (1 + Math.sign(right - 4)) / 2;
    for (const { reward, advantage } of group) assert.equal(advantage, reward - median);
  }
});

test("on a fresh batch, the loss has the gradient of GRPO's", async () => {
  const [own, usual] = [await stepWith('losses=[{name: policy, type: ./reinforce.mjs}]'), await stepWith()];
  assert.ok(usual.metrics.grad_norm > 0);
  assertClose(own.metrics.grad_norm / usual.metrics.grad_norm, 1, 1e-3);
});

test('the rollout step gives every completion its opening', async () => {
  const { rollouts } = await stepWith('rollout_steps=[./opening.mjs]', 'rewards=[random]');
  for (const { text, written } of rollouts) assert.deepEqual([text.slice(0, 2), written[0]], ['A:', 0]);
});

test('a wrong shape names the part, and what was expected', async () => {
  await assert.rejects(
    stepWith('advantage=./flat.mjs'),
    /the advantage "flat\.mjs" must return .* an advantage for each token/,
  );
});
