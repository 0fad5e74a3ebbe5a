import assert from 'node:assert/strict';
import { test } from 'node:test';
import { mean } from '../../dist/util/numbers.js';
import { stepOf } from '../support/methods/branch-demos.js';
import { under, writing } from '../support/methods/branch-examples.js';
import { assertClose } from '../support/numbers.js';

test('mrt: continuations are measured against the answers forced at their cut', async () => {
  async function mrt(forced, continued, set) {
    const rounds = [
      ['a\nb\nA:1'],
      continued.map((right) => (right ? 'A:42' : 'A:1')),
      forced.map((right) => (right ? '42' : '1')),
    ];
    const policy = {
      generate: (all) =>
        writing((_, index) => rounds[0][index])
          .generate(all)
          .finally(() => rounds.shift()),
    };
    return (await under('mrt', { policy, set })).examples.map(({ advantages }) => advantages.at(-1));
  }
  assert.deepEqual(await mrt([1, 0, 0, 0], [1, 1, 0, 1]), [0.75, 0.75, -0.25, 0.75]);
  assert.deepEqual(await mrt([1, 1, 1, 1], [1, 1, 1, 1]), [0, 0, 0, 0]);
  assert.deepEqual(await mrt([1, 0, 1, 0], [0, 0, 0, 0]), [-0.5, -0.5, -0.5, -0.5]);
  const withOutcome =
    'modifiers=[{type: step-advantages, split: task, add: "reward - group_mean(reward, token == 1)"}]';
  assert.deepEqual(await mrt([1, 0, 0, 0], [1, 1, 0, 1], [withOutcome]), [1, 1, -1, 1]);
});

test('mrt trains continuations of one prefix against the answers forced there', async () => {
  const { groups, metrics } = await stepOf('mrt', 'rollout.prompts=8');
  const prefixes = groups.map((group) => {
    const [continued, forced] = [group.slice(0, 8), group.slice(8)];
    const prefix = forced[0].text.split('A:')[0];
    assert.ok(
      forced.length === 4 &&
        forced.every(({ text, advantage }) => text.startsWith(`${prefix}A:`) && advantage === null),
    );
    for (const { text, reward, advantage, advantages } of continued) {
      assertClose(advantage, advantages.at(-1), 1e-6, 'the mean leaves out the prefix');
      assert.ok(text.startsWith(prefix));
      assertClose(advantages.at(-1), reward - mean(forced.map((answer) => answer.reward)), 1e-6);
    }
    return prefix.length;
  });
  assert.ok(metrics.kept_tokens > 0);
  assert.deepEqual([metrics.kept_tokens, metrics.logprob_gap], [mean(prefixes), 0]);
});
