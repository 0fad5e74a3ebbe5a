import assert from 'node:assert/strict';
import { test } from 'node:test';
import { modifiedBy } from '../parts/loop.js';
import { contextOf, partOf } from '../parts/parts.js';
import { answering, task } from '../support/methods/replay-examples.js';
import { plain, run } from '../support/methods/sampling-demos.js';
import { assertClose } from '../support/numbers.js';

test('outcome-based-exploration: each variant of the bonus', async () => {
  async function bonuses(options, ...visits) {
    const modifier = await partOf('modifier', { type: 'rare-answers', weight: 1, ...options });
    let latest;
    for (const answers of visits)
      latest = await modifiedBy(
        modifier,
        answers.map(() => [0]),
        [answering(answers)],
        contextOf({ task }),
      );
    return latest.map(([own]) => own);
  }
  assertClose(await bonuses({ bonus: 'batch' }, [7, '7.0', ' 7', 9]), [-0.5, -0.5, -0.5, 0], 0);
  assertClose(await bonuses({ weight: 0.2 }, [7, 7, 7, 7], [7, 9]), [-0.1, 0], 1e-7);
  assertClose(await bonuses({ bonus: 'mean' }, [7, 7, 7, 7], [7, 9, 8]), [-0.5, 0.25, 0.25], 0);
  assertClose(await bonuses({ offset: 0 }, [7, null]), [1, 0], 0);
});

test('outcome-based-exploration charges the answers of the last visit', async () => {
  const { steps } = await run('outcome-based-exploration');
  const before = (await plain()).steps;
  assert.deepEqual(steps[0].rollouts, before[0].rollouts);
  const answerOf = ({ text }) => /A:(\d+)$/.exec(text)?.[1];
  const expected = steps[1].rollouts.map((rollout) => {
    const seen = steps[0].rollouts.filter(
      (old) => old.problem.id === rollout.problem.id && answerOf(old) === answerOf(rollout),
    );
    return 0.2 * (1 / Math.sqrt(seen.length || 1) - 1);
  });
  assert.ok(Math.min(...expected) < 0);
  assertClose(
    steps[1].rollouts.map(({ advantage }, at) => advantage - before[1].rollouts[at].advantage),
    expected,
    1e-5,
  );
});
