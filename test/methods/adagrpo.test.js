import assert from 'node:assert/strict';
import { test } from 'node:test';
import { range } from '../../dist/util/collections.js';
import { mean } from '../../dist/util/numbers.js';
import { contextOf, partOf } from '../parts/parts.js';
import { problemsOf, rewardsUnder } from '../parts/sampling.js';
import { isReplay, run, textsOf, withoutReplays } from '../support/methods/sampling-demos.js';
import { assertClose } from '../support/numbers.js';

test('adagrpo: the shortest success earns most', async () => {
  const replies = [4, 8, 5, 2].map((length, at) => ({ text: at < 3 ? 'A:18' : 'A:17', tokens: range(length) }));
  assertClose(await rewardsUnder('adagrpo', replies), [1, 0.5, 0.8, 0], 1e-12);
  assert.deepEqual(await rewardsUnder('adagrpo', replies.slice(3)), [0]);
});

test('adagrpo: two failures in a row bring three epochs at exp(-2), and then the end', async () => {
  const sampler = await partOf('sampler', { type: 'learnable', in_a_row: true, cooldown: 3 });
  const [problems, context] = [problemsOf(2000), contextOf()];
  const tell = (outcomeOf) =>
    sampler.observe(
      problems.map((_, index) => ({ index })),
      problems.map((_, index) => [{ outcome: outcomeOf(index) }]),
      context,
    );
  // The odd problems fail twice in a row after a success. The even ones fail twice, around one.
  [(index) => index % 2, (index) => 1 - (index % 2), () => 0].forEach(tell);
  const asked = range(5).map(() => 0);
  while (sampler.state.drawn < 4 * problems.length) {
    const [index] = sampler.pick(1, problems);
    asked[Math.floor((sampler.state.drawn - 1) / problems.length)] += index % 2;
  }
  assertClose(mean(asked.slice(0, 3)) / 1000, 0.1353, 0.02);
  assert.equal(asked[3], 0);
  sampler.observe([], [], context);
  assert.equal(context.logged.retired, 1000);
});

test("adagrpo replays the last step's successes, which the store marks and the accuracy does not see", async () => {
  const [{ steps }, without] = [await run('adagrpo'), await run('adagrpo', { set: ['modifiers.replay.share=0'] })];
  const positive = steps[0].rollouts.filter(({ advantage }) => advantage > 0);
  assert.equal(steps[1].metrics['replay/rollouts'], Math.min(8, positive.length));
  assert.equal(steps[1].rollouts.filter(isReplay).length, steps[1].metrics['replay/rollouts']);
  assert.deepEqual(textsOf(withoutReplays(steps[1].rollouts)), textsOf(without.steps[1].rollouts));
  assert.equal(steps[1].metrics.accuracy, without.steps[1].metrics.accuracy);
  assert.ok(steps[1].metrics.trained_tokens > without.steps[1].metrics.trained_tokens);
  assert.equal(steps[1].metrics.logprob_gap, 0);
});
