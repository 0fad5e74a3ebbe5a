import assert from 'node:assert/strict';
import { test } from 'node:test';
import { sum } from '../../dist/util/numbers.js';
import { contextOf, partOf } from '../parts/parts.js';
import { groupOf } from '../parts/sampling.js';
import { run, textsOf, zScores } from '../support/methods/sampling-demos.js';
import { assertClose } from '../support/numbers.js';

test('sus: novelty times difficulty, in mixed groups alone', async () => {
  const shaper = await partOf('shaper', { type: 'novel-successes' });
  const score = async () =>
    [
      [2, 0],
      [3, 4],
    ].map((hidden) => ({ hidden: Float32Array.from(hidden), logProbs: [0] }));
  const context = contextOf({ models: { reference: { score } } });
  const bonuses = async (outcomes) => (await shaper.shape([groupOf(outcomes)], context)).map(sum);
  assertClose(await bonuses([1, 1, 0, 0, 0]), [0.02, 0.02, 0, 0, 0], 1e-9);
  assertClose(await bonuses([1, 1]), [0, 0], 0);
  assertClose(await bonuses([1, 0]), [0.1 * (1 - (0.9 * 0.4 + 0.1)), 0], 1e-9);
});

test('sus tells right completions apart', async () => {
  const [{ groups, metrics }] = (await run('sus', { steps: 1 })).steps;
  assert.ok(metrics['novel-successes/novelty'] > 0);
  const moved = groups.map((group) => {
    const usual = zScores(group.map(({ reward }) => reward));
    return group.some(({ advantage }, at) => Math.abs(advantage - usual[at]) > 1e-4);
  });
  const ways = groups.map((group) => new Set(textsOf(group.filter(({ correct }) => correct))).size);
  assert.ok(moved.includes(true));
  moved.forEach((has, at) => assert.ok(!has || ways[at] > 1));
});
