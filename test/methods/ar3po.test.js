import assert from 'node:assert/strict';
import { test } from 'node:test';
import { range } from '../../dist/util/collections.js';
import { contextOf, partOf } from '../parts/parts.js';
import { groupOf } from '../parts/sampling.js';
import { throughCheckpoint } from '../support/methods/replay-examples.js';
import { idOf, isReplay, rightIn, run, withoutReplays } from '../support/methods/sampling-demos.js';
import { assertClose } from '../support/numbers.js';

for (const use of ['baseline', 'train']) {
  test(`ar3po: an earlier success, to ${use}, gives seven failures a negative advantage`, async () => {
    const filter = await partOf('filter', { type: 'reuse', use });
    const score = async () => [{ logProbs: Float32Array.of(-5, -6), entropies: Float32Array.of(1, 1) }];
    const context = contextOf({ rollout: { temperature: 1 }, models: { policy: { score } } });
    const failures = groupOf(range(8).map(() => 0));
    assert.deepEqual(await filter.keep([failures], context), [failures]);
    await filter.keep([groupOf([1, 0])], context);
    throughCheckpoint(filter);
    const [group] = await filter.keep([failures], context);
    const advantages = (await partOf('advantage', { type: 'group', epsilon: 0 })).estimate([group]);
    // The paper's are in population standard deviations.
    const scaled = advantages.map(([own]) => own * Math.sqrt(8 / 7));
    assertClose(
      scaled,
      group.map(({ outcome }) => (outcome ? 2.646 : -0.378)),
      1e-3,
    );
    const { written, logProbs } = group.find(({ outcome }) => outcome);
    if (use === 'baseline') assert.deepEqual([...written], [0, 0]);
    else assert.deepEqual([written, logProbs], [undefined, [-5, -6]]);
  });
}

test('ar3po stops at a solved round, and an earlier success is stored as a replay but not counted', async () => {
  const { steps } = await run('ar3po', { steps: 4, set: ['rollout.group=4', 'rollout.temperature=1.3'] });
  const solved = new Set();
  let reused = 0;
  for (const { groups, rollouts: stored, metrics } of steps) {
    const rollouts = withoutReplays(stored);
    assertClose(metrics.accuracy, rightIn(rollouts) / rollouts.length, 1e-12);
    assert.equal(metrics.generated_replies, rollouts.length);
    for (const whole of groups) {
      const group = withoutReplays(whole);
      assert.equal(rightIn(whole.filter(isReplay)), Number(rightIn(group) === 0 && solved.has(idOf(group))));
      assert.equal(group.length, rightIn(group.slice(0, 2)) > 0 ? 2 : 4);
      if (rightIn(group) > 0) solved.add(idOf(group));
      else if (solved.has(idOf(group))) {
        reused++;
        assertClose(
          group.flatMap(({ advantage }) => advantage ?? []),
          [-0.5, -0.5, -0.5],
          1e-5,
        );
      }
    }
  }
  assert.ok(reused > 0);
});
