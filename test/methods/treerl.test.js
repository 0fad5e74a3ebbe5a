import assert from 'node:assert/strict';
import { test } from 'node:test';
import { sharedLength } from '../../dist/inference/prefix-tree.js';
import { range } from '../../dist/util/collections.js';
import { sum } from '../../dist/util/numbers.js';
import { FEW, stepOf } from '../support/methods/branch-demos.js';
import { said, under } from '../support/methods/branch-examples.js';
import { assertClose } from '../support/numbers.js';
import { trainSmall } from './demo.js';

test('treerl: segments earn their lead over the root and their parent, damped where they are shared', async () => {
  const leaf = (text, sample, shared = 0) =>
    said(text, { sample, sampledBy: range(text.length + 1).map((at) => (at < shared ? 0 : sample)) });
  const rollouts = [leaf('X\nA:42', 0), leaf('X\nA:17', 1, 2), leaf('Y\nA:17', 2)];
  const expected = [0.236, 1.167, 0.236, -0.833, -0.667];
  assertClose((await under('treerl', { rollouts })).advantages.flat(), expected, 1e-3);
  // By tokens, the two part only at their answers' first digits.
  const set = ['advantage.segments=tokens', 'modifiers.paths.segments=tokens'];
  const merged = await under('treerl', { rollouts: rollouts.map(({ text }) => said(text)), set });
  assertClose(merged.examples[1].advantages.slice(3, 5), [0.236, -0.833], 1e-3);

  const mostlyWrong = range(9).map((sample) => said(sample === 4 ? 'A:42' : 'A:17', { sample }));
  const { examples } = await under('treerl', { rollouts: mostlyWrong, set: ['modifiers.paths.keep=1'] });
  assert.deepEqual(
    examples.map(({ rollout }) => rollout.sample),
    [4],
  );
  assertClose(examples[0].advantages[0], 16 / 9, 1e-6);
  const alike = await under('treerl', { rollouts: [leaf('X\nA:17', 0), leaf('X\nA:18', 1, 2)] });
  assert.deepEqual(alike.advantages, [[0], [0]]);
});

const EVERY_PATH = ['rollout.group=4', 'modifiers.paths.keep=99', 'rollout.rounds=2', 'train.micro_batch=8192'];

test('treerl branches off the same completions as GRPO samples, and only those count in the metrics', async () => {
  const { groups, metrics } = await stepOf('treerl', ...EVERY_PATH);
  const [plain] = (await trainSmall('lab', { steps: 1, set: [FEW, 'rollout.group=4'] })).steps;
  for (const name of ['accuracy', 'length', 'entropy', 'reward', 'logprob_gap'])
    assert.equal(metrics[name], plain.metrics[name], name);
  const branches = groups.flatMap((group) =>
    group.slice(4).map((branch) => ({ ...branch, from: group[branch.parent] })),
  );
  assert.equal(metrics.branches, branches.length / 4);
  assert.ok(branches.some(({ from }) => from.parent !== null));
  assert.ok(branches.every(({ tokens, from }) => sharedLength(tokens, from.tokens) > 0 && from.text.includes('=')));
  assert.ok(branches.some(({ advantages }) => Math.min(...advantages) < 0 && Math.max(...advantages) > 0));
});

test("a tree's trunk is computed once in training", async () => {
  const { groups, metrics } = await stepOf('treerl', ...EVERY_PATH);
  const trained = groups.flat().filter(({ advantages }) => advantages.some((advantage) => advantage !== 0));
  const inputs = trained.map(({ problem, text }) => problem.prompt + text);
  const beginnings = new Set(inputs.flatMap((input) => [...input].map((_, at) => input.slice(0, at + 1))));
  assert.equal(metrics.trained_tokens, beginnings.size);
  assert.ok(beginnings.size < 0.5 * sum(inputs.map(({ length }) => length)));
});
