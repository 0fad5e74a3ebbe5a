import assert from 'node:assert/strict';
import { test } from 'node:test';
import { loadRecipe } from '../../dist/index.js';
import { spreadOf, uniformChance } from '../../dist/parts/sampler/mixed-outcomes.js';
import { range } from '../../dist/util/collections.js';
import { rewardsUnder } from '../parts/sampling.js';
import { idOf, run } from '../support/methods/sampling-demos.js';
import { assertClose } from '../support/numbers.js';

test('curious-vla: the tests of a prompt, and the focal map', async () => {
  assertClose([uniformChance(0.5, 8), uniformChance(0.9, 8)], [0.0078, 0.4305], 1e-4);
  const { rate, misfit } = spreadOf(range(32).map((at) => (at < 8 ? 3 : -1)));
  assertClose([rate, misfit], [0.25, 0], 1e-12);
  assert.ok(spreadOf(range(32)).misfit > 0.5);
  const { recipe } = await loadRecipe({ recipe: 'lab', with: ['curious-vla'] });
  const [{ formula, constants }] = recipe.rewards;
  const set = [`rewards=[${JSON.stringify({ type: 'f1', formula, constants })}]`];
  // The first has an F1 of 0.8.
  const replies = ['u b c', 'b c', 'x'].map((text) => ({ text, problem: { answer: 'b c', columns: {} } }));
  assertClose(await rewardsUnder('dps', replies, set), [0.6193, 1, 0], 1e-4);
});

test('curious-vla asks only part of each pool', async () => {
  const set = ['sampler={type: mixed-outcomes, pool: 4, samples: 8, rounds: 2}', 'rollout.group=8'];
  const { steps } = await run('curious-vla', { data: ['dataset.limit=96'], set });
  const asked = steps.map(({ groups }) => new Set(groups.map(idOf)));
  assert.deepEqual(
    asked.map(({ size }) => size),
    steps.map(({ metrics }) => metrics['sampler/chosen']),
  );
  assert.ok(asked.some(({ size }) => size < 4) && [...asked[0]].every((id) => !asked[1].has(id)));
});
