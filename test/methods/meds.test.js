import assert from 'node:assert/strict';
import { test } from 'node:test';
import { byteTokenizer } from '../../dist/model/byte-tokenizer.js';
import { sum } from '../../dist/util/numbers.js';
import { contextOf, partOf } from '../parts/parts.js';
import { answering, task, throughCheckpoint } from '../support/methods/replay-examples.js';
import { plain, run } from '../support/methods/sampling-demos.js';
import { assertClose } from '../support/numbers.js';

test('meds: the penalty grows with the earlier errors of a kind, up to its cap', async () => {
  const penalties = async (shaper, group, context) => (await shaper.shape([group], context)).map(sum);
  const byAnswer = await partOf('shaper', { type: 'repeated-errors', kinds: 'answers' });
  const first = answering([1, 3, 3, 3, 7, 7, 7, 7, 7, 7, 7, null]);
  assertClose(
    await penalties(byAnswer, first, contextOf({ task })),
    first.map(() => 0),
    0,
  );
  assertClose(
    await penalties(byAnswer, answering([0, 1, 3, 7, null]), contextOf({ task })),
    [0, -0.0693, -0.1386, -0.2, 0],
    1e-4,
  );
  assertClose(await penalties(byAnswer, answering([7], 1), contextOf({ task })), [0], 0);

  // Of four layers, the last two point at an angle that the answer's first digit gives.
  const layerLogits = async (sequences) =>
    sequences.map(({ context, tokens }, at) => {
      assert.equal(byteTokenizer.decode(context.slice(1)), 'A:');
      const angle = Number(byteTokenizer.decode(tokens)) / 4;
      return Float32Array.of(100 * at, -50, (1 + at) * Math.cos(angle), (1 + at) * Math.sin(angle));
    });
  const [byLayers, context] = [
    await partOf('shaper', { type: 'repeated-errors' }),
    contextOf({ task, models: { policy: { layerLogits } } }),
  ];
  await penalties(byLayers, answering([10, 11, 12, 90, 91]), context);
  throughCheckpoint(byLayers);
  assertClose(await penalties(byLayers, answering([2, 8]), context), [-0.1 * Math.log(4), -0.1 * Math.log(3)], 1e-12);
});

test('meds is GRPO on a first visit, and then tells wrong completions apart', async () => {
  const { steps } = await run('meds', { steps: 3 });
  assert.deepEqual(steps[0].rollouts, (await plain()).steps[0].rollouts);
  assert.ok(steps[1].metrics['repeated-errors/repeats'] > 1);
  const distinct = (rollouts) => new Set(rollouts.map(({ advantage }) => advantage)).size;
  assert.ok(steps[2].groups.some((group) => distinct(group.filter(({ correct }) => !correct)) > 1));
});
