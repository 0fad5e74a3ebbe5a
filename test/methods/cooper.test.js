import assert from 'node:assert/strict';
import { test } from 'node:test';
import { corrupted, trainOnRollouts } from '../../dist/parts/shared/scorer/co-training.js';
import { sigmoid } from '../../dist/util/logistic.js';
import { Random } from '../../dist/util/random.js';
import { modelOf } from '../parts/loss/scorer-losses.js';
import { alone, lab, scoresOf } from '../support/methods/reward-models.js';
import { assertClose } from '../support/numbers.js';

test('cooper: only a group with a right rollout makes a pair, and with none there is no step', async () => {
  const updates = [];
  const model = { ...modelOf({ a: [2], b: [1], c: [0], d: [5] }), update: async (examples) => updates.push(examples) };
  const learn = (verdicts) => {
    const rollouts = [...'abcd'].map((text, at) => ({
      text,
      group: at >> 1,
      correct: verdicts[at],
      problem: { prompt: '?' },
    }));
    const lesson = { minibatches: [rollouts.map((rollout) => ({ rollout }))] };
    return trainOnRollouts(model, lesson, { negatives: 'wrong' }, { step: 1 });
  };
  assertClose((await learn([true, false, false, false])).loss, 0.3133, 1e-4);
  assert.deepEqual(await learn([false, false, false, false]), { pairs: 0 });
  assert.deepEqual(
    updates.map((examples) => examples.map(({ text }) => text)),
    [['a', 'b']],
  );
});

test("cooper's verifier pays a probability, and is another after each step", async () => {
  const run = (...set) => alone('cooper', 2, ...set);
  const [updated, frozen] = [
    await run(),
    await run('rewards.quality.update=null', 'rewards.quality.probability=false'),
  ];
  assertClose(scoresOf(updated), scoresOf(frozen).map(sigmoid), 1e-9);
  const solved = updated.steps[0].groups.filter((group) => group.some(({ correct }) => correct));
  assert.equal(updated.steps[0].metrics['quality/pairs'], solved.length);
  const still = await run('rewards.quality.update.lr=0');
  assert.ok(scoresOf(updated, 'quality', 1).every((score, at) => score !== scoresOf(still, 'quality', 1)[at]));
  const right = { text: '47+5=52\nA:52', problem: { answer: '52' } };
  assert.match(corrupted(right, lab, new Random(1)), /^47\+5=52\nA:5[^2]$/);
});
