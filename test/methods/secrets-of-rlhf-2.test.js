import { test } from 'node:test';
import { range } from '../../dist/util/collections.js';
import { AHEAD_BY_1, lossOf, modelOf, pairs } from '../parts/loss/scorer-losses.js';
import { assertRetrains } from '../support/methods/reward-models.js';
import { assertClose } from '../support/numbers.js';

test('secrets-of-rlhf-2: smoothing, margins, strengths and swaps', async () => {
  assertClose(await lossOf(pairs, AHEAD_BY_1), 0.3133, 1e-4);
  assertClose(await lossOf({ ...pairs, label_smoothing: 0.1 }, AHEAD_BY_1), 0.4133, 1e-4);
  assertClose(await lossOf({ ...pairs, margin: 0.5 }, AHEAD_BY_1), 0.4741, 1e-4);
  // The members' gaps are 1, 2 and 3, so the margin is 2.
  const teacher = modelOf({ 0: [1, 2, 3], 1: [0, 0, 0] }, 3);
  const taught = { ...pairs, teacher: 'teacher', strength_margin: 1 };
  assertClose(await lossOf(taught, [[3], [0]], { models: { teacher } }), 0.3133, 1e-4);
  // Of the strengths -3, -1, 1 and 2, only the lowest quarter is swapped, and its margin becomes 3.
  const doubter = modelOf(Object.fromEntries([-3, 0, -1, 0, 1, 0, 2, 0].map((score, at) => [at, [score]])));
  const softplus = (x) => Math.log(1 + Math.exp(x));
  const loss = await lossOf(
    { ...taught, flip: 0.25 },
    range(4).flatMap(() => AHEAD_BY_1),
    { models: { teacher: doubter } },
  );
  assertClose(loss, (softplus(1 + 3) + softplus(-1 - 1) + softplus(-1 + 1) + softplus(-1 + 2)) / 4, 1e-9);
});

test('secrets-of-rlhf-2 pays the same rollouts by another reward model', () => assertRetrains('secrets-of-rlhf-2'));
