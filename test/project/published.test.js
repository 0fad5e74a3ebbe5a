// The shipped recipes, the schema for editors, and the documents that are generated or that show recipes.
import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { Ajv } from 'ajv';
import { parse } from 'yaml';
import { builtInNames, describeBuiltIns } from '../../dist/recipe/library.js';
import { loadRecipe } from '../../dist/recipe/load.js';
import { generatedFiles } from '../../scripts/generated-files.js';
import { root } from '../support/needs.js';
import { recipeOf } from '../recipe/support.js';

const read = (...path) => readFileSync(join(root, ...path), 'utf8');
const generated = generatedFiles();
const fits = new Ajv({ strictTypes: false }).compile(JSON.parse(generated['recipe.schema.json']));
const assertFits = (recipe, label) => assert.ok(fits(recipe), `${label}: ${JSON.stringify(fits.errors)}`);

for (const [name, text] of Object.entries(generated)) {
  test(`${name} is up to date`, () => assert.ok(read(name) === text, 'It is stale: run `npm run generate`.'));
}

test('every shipped recipe and method resolves, and fits the schema before and after', async () => {
  assert.ok(builtInNames('recipe').includes('lab'));
  for (const name of builtInNames('recipe')) assertFits((await loadRecipe({ recipe: name })).recipe, name);
  for (const { name, demo = 'lab' } of describeBuiltIns('method'))
    assertFits((await loadRecipe({ recipe: demo, with: [name] })).recipe, name);
  for (const file of readdirSync(join(root, 'recipes'), { recursive: true }))
    if (/\.(yaml|template)$/.test(file)) {
      const { options = {}, ...own } = parse(read('recipes', file));
      for (const layer of [own, ...Object.values(options)]) assertFits(layer, file);
    }
});

test('the schema accepts short forms and partial overlays', () => {
  for (const text of [
    '{extends: lab, with: [a.yaml], about: {title: Mine}, rewards: math, algorithm: grpo, eval: {bench: lab}}',
    '{rewards: [length, {name: outcome, weight: 2}, {name: format, remove: true}], replace: [rewards]}',
    '{rewards: [{type: python, source: "r.py:f", timeout: 5s}, {type: ./own.ts, anything: 1}]}',
    '{losses: [{name: policy, high: 0.28}], rollout: {group: 4}, train: {lr: null}, advantage: ./own.js}',
    '{stages: [{name: base, train: {batch: 8}, model: {shape: {layers: 2}}}, {name: old, remove: true}]}',
  ]) {
    assertFits(parse(text), text);
  }
});

test('the schema flags misspellings and wrong types', () => {
  for (const text of [
    'trian: {}',
    'train: {stpes: 1}',
    'train: {lr: fast}',
    'algorithm: grop',
    'algorithm: {clip: 1, kll: 1}',
    'rewards: [maths]',
    'rewards: [{type: maths}]',
    'rewards: [{type: math, pattern: x}]',
    'rewards: [{type: math, extract: loose}]',
    'rewards: [{name: outcome, wieght: 1}]',
    'rewards: {type: math}',
    'rollout: {group: many}',
    'stages: [{name: base, modle: x}]',
    'dataset: {fields: {promt: q}}',
    'about: {title: x, fidelity: exact}',
  ]) {
    assert.equal(fits(parse(text)), false, text);
  }
});

test('the recipes that the documents show fit the schema, and the complete ones resolve', async () => {
  const pages = ['README.md', ...readdirSync(join(root, 'docs'), { recursive: true }).map((name) => `docs/${name}`)];
  let resolved = 0;
  for (const page of pages.filter((name) => name.endsWith('.md') && existsSync(join(root, name)))) {
    for (const [, text] of read(page).matchAll(/^```ya?ml\n(.*?)^```/gms)) {
      const shown = parse(text);
      assertFits(Array.isArray(shown) ? { rewards: shown } : shown, page);
      if (!shown.extends && !(shown.model && shown.dataset)) continue;
      // The files that it names need only exist, and a recipe among them is given a task.
      const named = text.match(/(?<![\w/:.-])[\w./-]+\.(jsonl?|csv|tsv|parquet|py|ts|yaml)\b/g) ?? [];
      const files = Object.fromEntries(named.map((name) => [name, 'extends: lab']));
      await assert.doesNotReject(recipeOf({ ...files, 'main.yaml': text }), page);
      resolved++;
    }
  }
  assert.ok(resolved >= 2);
});
