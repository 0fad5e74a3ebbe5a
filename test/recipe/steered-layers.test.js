import assert from 'node:assert/strict';
import { test } from 'node:test';
import { reloadRecipe } from '../../dist/recipe/load.js';
import { over, recipeOf, refuses, resolve } from './support.js';

const FADING = '{from: 1, to: 0}';
const MULTIPLIER = '{type: lagrange, metric: length, rate: 1}';
const weighing = (weight) => `rewards: [{name: format, weight: ${weight}}]\n`;
const steered = ({ controllers }) => controllers.map(({ type, sets }) => [type, ...sets]);

test('a controller of another type replaces the one under it, and a key of the same one merges', async () => {
  const layered = (under, upper) => recipeOf(over(weighing(under), { 'm.yaml': weighing(upper) }), { with: ['m'] });
  assert.deepEqual(steered(await layered(FADING, MULTIPLIER)), [['lagrange', 'rewards.format.weight']]);
  assert.deepEqual(steered(await layered(MULTIPLIER, FADING)), [['schedule', 'rewards.format.weight']]);
  const [{ from, to }] = (await layered(FADING, '{to: 0.5}')).controllers;
  assert.deepEqual([from, to], [1, 0.5]);
});

test('a part that is removed takes its schedule with it', async () => {
  assert.deepEqual((await recipeOf(over(weighing(FADING)), { set: ['rewards.format.remove=true'] })).controllers, []);
});

test('--set takes a number from a listed controller', async () => {
  const files = over('controllers: [{from: 1, to: 0, sets: [rewards.math.weight, rewards.format.weight]}]\n');
  const fixed = await recipeOf(files, { set: ['rewards.math.weight=3'] });
  assert.equal(fixed.rewards[0].weight, 3);
  assert.deepEqual(steered(fixed), [['schedule', 'rewards.format.weight']]);
  const both = await recipeOf(files, { set: ['rewards.math.weight=3', `rewards.format.weight=${MULTIPLIER}`] });
  assert.deepEqual(steered(both), [['lagrange', 'rewards.format.weight']]);
});

test("an algorithm's number is refused, steered or not, where a part's own overrules it", async () => {
  const own = over('losses: [{type: kl, weight: 0.3}]\n');
  for (const kl of [FADING, '0.5'])
    await assert.rejects(
      resolve(own, { set: [`algorithm.kl=${kl}`] }),
      /algorithm\.kl has no effect, since .*main\.yaml:2 sets losses\.kl\.weight itself\. Set losses\.kl\.weight/,
    );
  await assert.rejects(
    resolve(over('losses: [{name: kl, remove: true}]\n'), { set: [`algorithm.kl=${FADING}`] }),
    /algorithm\.kl has no effect, since the recipe has no losses\.kl\.weight/,
  );
  const set = [`algorithm={type: dapo, kl: ${FADING}, overlong: 2, retries: 1}`, 'losses.kl.estimator=k2'];
  const beside = await resolve({}, { set });
  assert.deepEqual([steered(beside.recipe), beside.warnings], [[['schedule', 'losses.kl.weight']], []]);
});

test('an adapting KL weight that is scheduled from 0 can be resumed', async () => {
  const recipe = await recipeOf({}, { set: ['algorithm={kl: {from: 0, to: 1}, kl_target: 0.1}'] });
  assert.deepEqual((await reloadRecipe(recipe, 'run')).recipe.losses, recipe.losses);
  await refuses(recipeOf({}, { set: ['algorithm.kl_target=0.1'] }), /kl_target needs a `kl` above 0/);
});
