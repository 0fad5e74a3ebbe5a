import assert from 'node:assert/strict';
import { test } from 'node:test';
import { stepOf } from '../support/methods/branch-demos.js';
import { believing, said, under, writing } from '../support/methods/branch-examples.js';
import { assertClose } from '../support/numbers.js';

test('p2s: a wrong group earns its faithfulness to the best gold chain, and a solved one costs nothing', async () => {
  const read = [];
  const chains = writing((text, index) => (read.push(text), ['bad\nA:1', 'GOOD.\nA:42', 'A:42', 'endless'][index]));
  const logChanceOf = (context, scored) => {
    if (scored === '42') return context.includes('bad') ? -9 : -0.5;
    if (context.endsWith('__')) return -1;
    return { 'GOOD.\n': -0.9, 'D.\n': -0.8 }[scored];
  };
  const policy = { ...chains, ...believing((...seen) => Math.exp(logChanceOf(...seen))) };
  const rollouts = [said('abc\nA:17'), said('no answer')];
  const set = ['rewards.path.chunks=2', 'rewards.path.template="{answer}|{prompt}"'];
  const { scored } = await under('p2s', { rollouts, policy, set });
  assert.deepEqual(read, Array(4).fill('42|40+1+1?'));
  assertClose(
    scored[0].scores.path.steps.slice(0, 2).map(({ value }) => value),
    [0.2, -0.5],
    1e-9,
  );
  assertClose(
    scored.map(({ reward }) => reward),
    [-0.1825, -1.1825],
    1e-4,
  );

  const deaf = await under('p2s', { rollouts, policy: { ...chains, ...believing(() => 0.5) } });
  assert.deepEqual(
    deaf.scored[0].scores.path.steps.slice(0, 3).map(({ value }) => value),
    [0, 0, 0],
  );
  // This policy can neither write nor score.
  const solved = await under('p2s', { rollouts: [...rollouts, said('A:42')] });
  assert.deepEqual(
    solved.scored.map(({ reward }) => reward),
    [0, -1, 1],
  );
});

test('p2s gives an all-wrong group a signal, and leaves a solved one to its outcome', async () => {
  const { groups } = await stepOf('p2s', 'rollout.prompts=8', 'rollout.group=3', 'rewards.path.chunks=2');
  const [solved, unsolved] = [true, false].map((wanted) =>
    groups.filter((group) => group.some(({ correct }) => correct) === wanted),
  );
  assert.ok(solved.length > 0);
  for (const { reward, correct, scores } of solved.flat())
    assert.equal(reward, scores.declared.value ? Number(correct) : -1);
  assert.ok(unsolved.flat().every(({ reward, scores }) => reward === scores.path.value));
  assert.ok(unsolved.flat().some(({ advantage }) => advantage > 0));
});
