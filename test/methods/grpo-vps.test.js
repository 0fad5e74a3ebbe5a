import assert from 'node:assert/strict';
import { test } from 'node:test';
import { mean } from '../../dist/util/numbers.js';
import { FEW, scored } from '../support/methods/branch-demos.js';
import { believing, linesIn, said, under } from '../support/methods/branch-examples.js';
import { assertClose } from '../support/numbers.js';
import { demo } from './demo.js';

test("grpo-vps: each segment earns 1.2 times its change in the answer's probability", async () => {
  const policy = believing((text) => Math.sqrt([0.1, 0.4, 0.3, 0.9][linesIn(text)] ?? 0));
  const rollouts = ['42', '17'].map((answer) =>
    said(`a\nb\nc\nA:${answer}`, { entropies: [1, 0, 1, 0, 1, 0, 0, 0, 0, 0, 0] }),
  );
  const set = ['rewards.belief.steps.uncertain.per_step=1'];
  const { advantages } = await under('grpo-vps', { rollouts, policy, set });
  assertClose(advantages[0], [0.86, 0.38, 1.22, 0.5], 1e-6);
  const plain = await under('grpo-vps', { rollouts, policy, set: [...set, 'modifiers.progress.constants.alpha=0'] });
  assert.deepEqual(plain.advantages, [[0.5], [-0.5]]);
});

test("grpo-vps adds each segment's progress to the rollout's lead over its group", async () => {
  const tune = ['quantile=0.7', 'per_step=2'].map((one) => `rewards.belief.steps.uncertain.${one}`);
  const { plain, changed } = await demo('grpo-vps', { steps: 1, set: [FEW], tune });
  const [{ groups, rollouts }] = changed.steps;
  assert.deepEqual(
    rollouts.map(({ text }) => text),
    plain.steps[0].rollouts.map(({ text }) => text),
  );
  for (const group of groups) {
    for (const { reward, scores, advantages } of group) {
      const lead = reward - mean(group.map((other) => other.reward));
      let latest = scores.belief.before;
      for (const { tokens, value } of scores.belief.steps) {
        assertClose(advantages[tokens - 1], lead + 1.2 * ((value ?? latest) - latest), 1e-5);
        latest = value;
      }
    }
  }
  const worked = rollouts.filter(({ scores }) => scored(scores.belief).length > 1);
  assert.ok(worked.some(({ correct }) => correct) && worked.some(({ correct }) => !correct));
  for (const { scores, correct } of worked) assert.equal(scored(scores.belief).at(-1).value > 0.5, correct);
});
