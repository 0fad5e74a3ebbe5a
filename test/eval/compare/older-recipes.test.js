import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { loadRecipe, recipeDifferences } from '../../../dist/index.js';
import { changedFiles } from '../../../dist/inputs/named.js';
import { isControlOf, loadControl } from '../../../dist/recipe/control-runs.js';
import { scratch } from '../../support/scratch.js';

const folder = scratch({ 'pay.py': '' });
const python = (source, more = '') => `{type: python, source: "${join(folder, `pay.py:${source}`)}"${more}}`;
const load = async (rewards, ...set) =>
  (await loadRecipe({ recipe: 'lab', set: [`rewards=[math, ${rewards}]`, ...set] })).recipe;

/** As 0.2.0 stored it. */
function older(recipe) {
  const copy = structuredClone(recipe);
  for (const stage of [copy, ...copy.stages]) delete stage.updates?.importance_cap;
  return copy;
}

test('a new default, a new check and a new name for a function are no change of recipe', async () => {
  const stored = older(await load(python('brief', ', name: python')));
  const changes = async (...given) => recipeDifferences([stored, await load(...given)]).map(({ path }) => path);
  assert.deepEqual(await changes(python('brief')), []);
  assert.deepEqual(await changes(python('brief'), 'needs.binary_outcome=true'), []);
  assert.deepEqual(await changes(python('brief', ', weight: 2')), ['rewards.python.weight']);
  assert.deepEqual(await changes(python('long')), ['rewards.python', 'rewards.long']);
  assert.deepEqual(await changes(python('brief', ', name: mine')), ['rewards.python', 'rewards.mine']);
  assert.deepEqual(await changes(`${python('brief')}, ${python('brief', ', name: python')}`), ['rewards.brief']);
  assert.deepEqual(recipeDifferences([stored, await load(python('brief'), 'updates.importance_cap=false')]), [
    { path: 'updates.importance_cap', values: [2, false] },
  ]);
});

test('nor has a renamed function changed its file, unless it was edited too', () => {
  const before = { 'rewards.python.source': { 'pay.py': 'a' } };
  const changes = (hash) => changedFiles(before, { 'rewards.brief.source': { 'pay.py': hash } });
  assert.deepEqual(changes('a'), []);
  assert.ok(changes('b').includes('pay.py (rewards.brief.source)'));
});

test("an older control is still its recipe's, after an earlier stage of RL too", async () => {
  const request = { recipe: 'lab-effort' };
  const { recipe } = await loadRecipe(request);
  const control = older((await loadControl(request, recipe, 'random')).loaded.recipe);
  assert.ok(isControlOf(control, recipe, 'random'));
  control.stages.at(-1).train.lr *= 2;
  assert.ok(!isControlOf(control, recipe, 'random'));
});
