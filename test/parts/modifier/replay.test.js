import assert from 'node:assert/strict';
import { test } from 'node:test';
import { examplesFrom } from '../loop.js';
import { contextOf, evaluate, partOf, rolloutOf } from '../parts.js';
import { throughCheckpoint, withAdvantage } from '../../support/methods/replay-examples.js';
import { assertClose } from '../../support/numbers.js';

test('a replayed rollout keeps its advantage and its mask, and its ratio is to the policy that sampled it', async () => {
  const replay = await partOf('modifier', { type: 'replay' });
  const best = rolloutOf(1, 3, {
    sampledAt: 1,
    logProbs: [0, Math.log(0.5), Math.log(0.2)],
    written: Uint8Array.of(0, 1, 1),
  });
  const others = (advantages) => advantages.map((advantage) => withAdvantage(rolloutOf(0, 1), advantage));
  const examplesAt = (step, rollouts) => examplesFrom({ modifiers: [replay] }, rollouts, contextOf({ step }));
  assert.equal((await examplesAt(1, [...others([1, -1, -2]), withAdvantage(best, 2)])).length, 4);
  throughCheckpoint(replay);
  const next = () => examplesAt(2, others([0, 0, 0, 0]));
  const [again] = (await next()).slice(4);
  assert.deepEqual([again.group, again.rollout.origin], [1, 'replay']);
  const term = (await partOf('loss', { type: 'clipped' })).prepare([again], contextOf());
  // The ratios are 0.55 / 0.5 = 1.1, and 0.3 / 0.2 = 1.5, which is clipped to 1.2.
  const { value, gradients } = evaluate(
    {
      ...term,
      objective: (slice, outputs, into) => {
        const slopes = { logProbs: new Float32Array(3) };
        const loss = term.objective(slice, outputs, slopes);
        into.logProbs.set(slopes.logProbs);
        return loss;
      },
    },
    [{ logProbs: Float32Array.from([0.01, 0.55, 0.3], Math.log) }],
  );
  assertClose([value, ...gradients[0].logProbs], [-(2 * 1.1 + 2 * 1.2) / 2, 0, -1.1, 0], 1e-6);
  assert.equal((await next()).length, 4);
});
