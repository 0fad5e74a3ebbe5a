// The options of the files in recipes/demos/, and what `list` shows of them.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { builtInNames, locate, placeOf } from '../../src/recipe/library.js';
import { list } from '../../src/recipe/list.js';
import { loadRecipe } from '../../src/recipe/load.js';
import { scratch } from '../support/scratch.js';

const lineAt = ({ file, line }) => readFileSync(file, 'utf8').split('\n')[line - 1];
const namesIn = (kind, options?) => list(kind, options)[kind].map(({ name }) => name);

test('no two built-in recipes share a name', () => {
  const names = builtInNames('recipe');
  assert.deepEqual([...new Set(names)], names);
});

test("an option extends its file's recipe, unless it names another", async () => {
  const { recipe, label } = await loadRecipe({ recipe: 'lab-few' });
  assert.deepEqual([label, recipe.dataset.source, recipe.dataset.limit], ['lab-few', 'lab', 96]);
  assert.equal((await loadRecipe({ recipe: 'lab-rubric' })).recipe.dataset.source, 'lab-solved');
});

test("a user's recipe extends an option by name, and cannot have options of its own", async () => {
  const folder = scratch({ 'a.yaml': 'extends: lab-prm\n', 'b.yaml': 'extends: lab\noptions: {b: {}}\n' });
  const { recipe } = await loadRecipe({ recipe: join(folder, 'a.yaml') });
  assert.equal(recipe.stages.at(-1).name, 'prm');
  await assert.rejects(loadRecipe({ recipe: join(folder, 'b.yaml') }), /b\.yaml:2: .*"options"/);
});

test('an error in an option names its file and line', async () => {
  await assert.rejects(loadRecipe({ recipe: 'lab-rm', set: ['stages.rm.name=x'] }), ({ place }) =>
    lineAt(place).includes('source: rm'),
  );
  assert.equal(lineAt(placeOf(locate('recipe', 'lab-rm', ''))), '  lab-rm:');
});

test("an option's stage that is left unused is no slip", async () => {
  const { recipe, warnings } = await loadRecipe({ recipe: 'lab-rm', set: ['rewards=math'] });
  assert.deepEqual([recipe.stages.length, warnings], [1, []]);
});

for (const [kind, real, fixture] of [
  ['recipes', 'smollm2', 'lab-rm'],
  ['benches', 'math500', 'lab-hard:validation'],
]) {
  test(`the list of ${kind} has the real ones, then lab, and the other fixtures only with all`, () => {
    const [usual, all] = [namesIn(kind), namesIn(kind, { all: true })];
    assert.ok(usual.includes(real) && !usual.includes(fixture));
    assert.equal(usual.at(-1), 'lab');
    assert.deepEqual(all.slice(0, usual.length), usual);
    assert.ok(all.includes(fixture));
  });
}

test('a misspelt name is matched against the hidden ones too', async () => {
  await assert.rejects(loadRecipe({ recipe: 'lab-rubrik' }), /Did you mean "lab-rubric"/);
});
