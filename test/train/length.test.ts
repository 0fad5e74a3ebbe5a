import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { loadRecipe } from '../../src/recipe/load.js';
import { countSteps } from '../../src/train/stage-length.js';
import { scratch } from '../support/scratch.js';

const HEAD = 'type: sft\nmodel: {shape: {layers: 1, width: 8, heads: 1, mlp: 8, context: 16}}\ndataset: lab\n';
const folder = scratch({
  'steps.yaml': `${HEAD}train: {steps: 5, batch: 10}`,
  'epochs.yaml': 'extends: steps.yaml\ntrain: {epochs: 2}',
  'again.yaml': 'extends: epochs.yaml\ntrain: {steps: 7}',
  'both.yaml': 'extends: steps.yaml\ntrain: {steps: 21, epochs: 2}',
  'short.yaml': 'train: {steps: 3}',
  'long.yaml': 'train: {epochs: 3}',
});

async function stepsOf(file, set = [], problems = { length: 103 }) {
  const { recipe } = await loadRecipe({ recipe: join(folder, file), set });
  countSteps(recipe, problems);
  return recipe.train.steps;
}

test('epochs become the steps that draw that many problems, and the later layer decides which counts', async () => {
  assert.equal(await stepsOf('epochs.yaml'), 21);
  assert.equal(await stepsOf('again.yaml'), 7);
  assert.equal(await stepsOf('epochs.yaml', ['train.steps=9']), 9);
  assert.equal(await stepsOf('steps.yaml', ['train.epochs=0.5']), 6);
  assert.equal(await stepsOf('steps.yaml', ['train.epochs=0.07', 'train.batch=1'], { length: 100 }), 7);
  assert.equal(await stepsOf('epochs.yaml', ['train.epochs=null']), 200);
  const parts = [30, 20, 500].map((length, at) => ({ length, weight: [3, 1, 0][at] }));
  assert.equal(await stepsOf('epochs.yaml', [], { length: 550, parts }), 10);
});

test('a length that is said twice has to agree', async () => {
  assert.equal(await stepsOf('both.yaml'), 21);
  await assert.rejects(stepsOf('both.yaml', [], { length: 50 }), /is 21, but train.epochs comes to 10 steps/);
  const methods = ['short.yaml', 'long.yaml'].map((file) => join(folder, file));
  await assert.rejects(
    loadRecipe({ recipe: join(folder, 'steps.yaml'), with: methods }),
    /set train.epochs differently/,
  );
  await assert.rejects(stepsOf('epochs.yaml', ['train.batch={from: 2, to: 8}']), /while train.batch changes/);
  await assert.rejects(stepsOf('epochs.yaml', ['train.epochs=0']), /must be above 0/);
  await assert.rejects(stepsOf('epochs.yaml', ['train.warmup=2.5']), /whole number of steps, or below 1 a share/);
});
