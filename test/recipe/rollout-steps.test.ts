import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { isControlOf, loadControl } from '../../src/recipe/control-runs.js';
import { loadRecipe, reloadRecipe } from '../../src/recipe/load.js';
import { scratch } from '../support/scratch.js';

const load = async (methods, ...set) => (await loadRecipe({ recipe: 'lab', with: methods, set })).recipe;
const typesOf = ({ rollout, rollout_steps: steps = [] }) => [rollout, ...steps].map(({ type }) => type);

test("one method's step stands in `rollout`, and a second is listed with its own options", async () => {
  assert.ok(!('rollout_steps' in (await load(['treerl']))));
  const recipe = await load(['treerl', 'ar3po']);
  assert.deepEqual(typesOf(recipe), ['tree', 'until-solved']);
  assert.deepEqual([recipe.rollout.rounds, recipe.rollout_steps[0].rounds, recipe.rollout.group], [1, 2, 8]);
  assert.deepEqual((await reloadRecipe(recipe, 'run')).recipe, recipe);
});

test("a method joins a recipe's own step, or changes the one of its type", async () => {
  const folder = scratch({
    'own.yaml': 'extends: lab\nrollout: {type: budgeted, least: 3}',
    'listed.yaml': 'extends: lab\nrollout_steps: [{type: tree, name: tree, forks: 5}]',
  });
  const withTree = async (name) => (await loadRecipe({ recipe: join(folder, name), with: ['treerl'] })).recipe;
  assert.deepEqual(typesOf(await withTree('own.yaml')), ['budgeted', 'tree']);
  const listed = await withTree('listed.yaml');
  assert.deepEqual([typesOf(listed), listed.rollout_steps[0].forks], [['groups', 'tree'], 2]);
});

test('an option in `rollout` finds the step that takes it, also under a schedule', async () => {
  const both = ['coba-rl', 'treerl'];
  assert.equal((await load(both, 'rollout.forks=3')).rollout_steps[0].forks, 3);
  assert.deepEqual((await load(both, 'rollout.forks={from: 1, to: 3}')).controllers[0].sets, [
    'rollout_steps.tree.forks',
  ]);
  assert.equal((await load(['treerl'], 'algorithm=remax')).rollout_steps[0].greedy, true);
  await assert.rejects(load([...both, 'ar3po'], 'rollout.rounds=3'), /could mean rollout_steps\.tree\.rounds or/);
  await assert.rejects(load(both, 'rollout.frks=3'), /unknown key "frks"/);
  await assert.rejects(load(both, 'rollout_steps.tree.group=3'), /unknown key "group"/);
});

test("a plug-in in `rollout` does not swallow other steps' options", async () => {
  const folder = scratch({
    'own.mjs': "export default { seam: 'rollout', create: () => ({ pose: (problem) => problem }) };",
    'own.yaml': 'extends: lab\nrollout: {type: ./own.mjs, mine: 1}',
  });
  const request = {
    recipe: join(folder, 'own.yaml'),
    with: ['treerl'],
    set: ['rollout.forks=1', 'rollout.greedy=true'],
  };
  const { rollout, rollout_steps: steps } = (await loadRecipe(request)).recipe;
  assert.deepEqual([rollout.mine, rollout.forks, steps[0].forks, steps[1].greedy], [1, undefined, 1, true]);
});

test("a --set that replaces a method's step is refused", async () => {
  const { undone } = await loadRecipe({
    recipe: 'lab',
    with: ['coba-rl', 'treerl'],
    set: ['rollout_steps=[forgetting]'],
  });
  assert.match(undone.message, /replaces the step of the method "treerl"/);
});

test('a stored recipe with an effort beside another type opens with both', async () => {
  const [stored, { rollout }] = [await load(['treerl']), await load(['adaptive-effort-control'])];
  stored.rollout.effort = rollout.effort;
  const { recipe } = await reloadRecipe(stored, 'run');
  assert.deepEqual([typesOf(recipe), recipe.rollout_steps[0].effort], [['tree', 'groups'], rollout.effort]);
});

test('a control keeps the steps that are blind to correctness, and only those', async () => {
  for (const [methods, kept] of [
    [
      ['reverse-curriculum', 'treerl'],
      ['groups', 'tree'],
    ],
    [
      ['treerl', 'reverse-curriculum', 'coba-rl'],
      ['tree', 'budgeted'],
    ],
  ]) {
    const [request, recipe] = [{ recipe: 'lab', with: methods }, await load(methods)];
    const control = (await loadControl(request, recipe, 'random')).loaded.recipe;
    assert.deepEqual(typesOf(control), kept);
    assert.ok(isControlOf(control, recipe, 'random'));
    assert.ok(
      !isControlOf({ ...control, rollout: recipe.rollout, rollout_steps: recipe.rollout_steps }, recipe, 'random'),
    );
  }
});
