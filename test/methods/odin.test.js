import assert from 'node:assert/strict';
import { test } from 'node:test';
import { loadRecipe, train } from '../../dist/index.js';
import { lossOf } from '../parts/loss/scorer-losses.js';
import { assertRetrains } from '../support/methods/reward-models.js';
import { assertClose } from '../support/numbers.js';
import { engine, recipeFile } from '../train/scorer/support.js';

test('odin: correlations of 0 and 0.866', async () => {
  const scores = [1, 0, 1].map((score, at) => [score, [2, 2, 4][at]]);
  const setting = { heads: ['score', 'length'], lengths: [10, 20, 30] };
  assertClose(await lossOf({ type: 'length-correlation' }, scores, setting), 0.134, 1e-3);
});

test('odin pays the same rollouts by another reward model', () => assertRetrains('odin'));

test("odin's loss takes length out of the score", async () => {
  const correlationWith = async (stage) => {
    const recipe = { extends: 'lab', algorithm: null, rewards: null, rollout: null, type: 'reward-model', ...stage };
    const set = ['dataset.limit=160', 'eval={limit: 60}', 'train={steps: 20, batch: 8, lr: 1.0e-3}'];
    const { steps } = await train({ ...engine, recipe: recipeFile(recipe), set });
    return Math.abs(steps.at(-1).metrics['validation/length_correlation']);
  };
  const { scorer, losses } = (await loadRecipe({ recipe: 'lab-rm', with: ['odin'] })).recipe.stages.at(-1);
  const [plain, changed] = [await correlationWith({}), await correlationWith({ scorer, losses })];
  assert.ok(changed < plain / 2, `${plain} and ${changed}`);
});
