import assert from 'node:assert/strict';
import { test } from 'node:test';
import { callsOf, firstSteps } from '../support/methods/search-demos.js';
import { assertAllClose, chatServer, episode, rewardsOf, scored } from '../support/methods/search-examples.js';
import { assertClose } from '../support/numbers.js';

test('search-p1 pays the better of two tracks, and partial credit for a wrong answer', async (t) => {
  const prompts = [];
  const url = await chatServer(t, (prompt) => {
    prompts.push(prompt);
    if (prompt.includes('<right_answer>')) return 'Close.\nAccuracy: 0.5\n**Reasoning:** 1';
    if (prompt.includes('<observation>Z')) return 'Plan: 7\nPlanned: 1\nExecuted: 1\nCovered: 1';
    return `Fine.\nPlan: 1\nPlanned: 3\nExecuted: 2\nCovered: ${prompt.includes('<observation>X') ? 0 : 2}`;
  });
  const set = ['path', 'partial'].map((name) => `rewards.${name}.server.url=${url}`);
  const episodes = [
    episode([...'abcd']),
    episode([...'abcda']),
    episode([...'xbcd']),
    episode([...'abcd'], 'Rome'),
    episode([]),
    episode(['z']),
  ];
  const result = await scored('search-p1', episodes, set);
  assertAllClose(
    result.rollouts.map(({ scores }) => scores.path.value),
    [0.5, 0.4, 1 / 3, 0.5, 0, 0],
  );
  assertAllClose(rewardsOf(result), [0.85, 0.82, 0.8, 0.15 + 0.6 * (0.8 * 0.5 + 0.2) + 0.1, 0.7, 0.7]);
  assert.equal(prompts.length, 6);
  assert.ok(prompts.some((prompt) => prompt.includes('<reference_steps>\n- one\n- two\n</reference_steps>')));
});

test('search-p1 tells wrong episodes apart by how far along the path they got', async () => {
  const [plain, changed] = await firstSteps('search-p1');
  const wrong = ({ rollouts }) => rollouts.filter(({ correct }) => !correct);
  assert.ok(wrong(plain).every(({ reward }) => reward === 0));
  const formed = wrong(changed).filter(({ scores }) => scores.well_formed.value);
  const guesses = formed.filter((rollout) => callsOf(rollout).length === 0);
  const halfway = formed.filter(
    (rollout) =>
      !guesses.includes(rollout) &&
      callsOf(rollout).every(
        (call) =>
          rollout.problem.prompt === `${call.arguments.query}??` && rollout.text.endsWith(`>${call.text}</answer>`),
      ),
  );
  assert.ok(guesses.length > 0 && halfway.length > 0);
  for (const { reward } of guesses) assertClose(reward, 0.1, 1e-6);
  for (const rollout of halfway) {
    // One hop of two, and an answer that is halfway. Only the first call was of use.
    const useful = 1 / callsOf(rollout).length;
    assertClose(rollout.reward, 0.3 * 0.5 * useful + 0.6 * (0.8 * 0.5 + 0.2 * useful) + 0.1, 1e-6);
  }
});
