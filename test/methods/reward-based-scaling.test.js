import assert from 'node:assert/strict';
import { test } from 'node:test';
import { lossOf, pairs } from '../parts/loss/scorer-losses.js';
import { assertRetrains, examplesOf } from '../support/methods/reward-models.js';
import { assertClose } from '../support/numbers.js';

test('reward-based-scaling: a shift of every score changes only the squares', async () => {
  const shifted = (by) => [2, 0, 1, 0].map((score) => [score + by]);
  assertClose(await lossOf({ ...pairs, shrink: 0.01 }, shifted(0)), 0.2451, 1e-4);
  assertClose(await lossOf(pairs, shifted(5)), 0.2201, 1e-4);
});

test('reward-based-scaling pays the same rollouts by another reward model', () =>
  assertRetrains('reward-based-scaling'));

test("reward-based-scaling sets each text's ending against the others'", async () => {
  const texts = ['one two three', 'four five six'].map((prompt, id) => ({ id, prompt, columns: {} }));
  const examples = await examplesOf({ recipe: 'lab-rm', with: ['reward-based-scaling'] }, texts);
  assert.deepEqual(
    examples.map(({ group, problem, text }) => `${group}: ${problem.prompt}|${text}`),
    ['0: one two| three', '0: one two| six', '1: four five| six', '1: four five| three'],
  );
});
