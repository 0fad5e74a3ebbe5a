import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { recipeDifferences } from '../../src/recipe/differences.js';
import { loadRecipe, reloadRecipe } from '../../src/recipe/load.js';
import { stagesOf } from '../../src/recipe/schema.js';
import { fingerprintOf } from '../../src/sweep/variants.js';
import { TINY } from '../support/cli.js';
import { scratch } from '../support/scratch.js';

const folder = scratch({
  ...TINY,
  'sub/tracked.yaml': 'extends: ../tiny.yaml\ntrack:\n  - wandb\n  - {type: tensorboard, folder: boards}\n',
});
const load = (file, ...set) => loadRecipe({ recipe: join(folder, file), set });

test('track is spelt out, survives a resume, and is no part of what a run is', async () => {
  const [plain, tracked] = [await load('tiny.yaml'), await load('sub/tracked.yaml')];
  const track = [{ type: 'wandb' }, { type: 'tensorboard', folder: join(folder, 'sub/boards') }];
  assert.deepEqual(tracked.recipe.track, track);
  assert.deepEqual((await reloadRecipe(tracked.recipe, 'run')).recipe.track, track);
  assert.deepEqual(stagesOf(tracked.recipe), stagesOf(plain.recipe));
  assert.deepEqual(tracked.stages, plain.stages);
  assert.deepEqual(recipeDifferences([plain.recipe, tracked.recipe]), []);
  assert.equal(fingerprintOf(tracked), fingerprintOf(plain));
  assert.deepEqual((await load('sub/tracked.yaml', 'track=[]')).recipe, plain.recipe);
});

test('a mistake in track is named', async () => {
  for (const [value, message] of [
    ['wanbd', /no tracker is named "wanbd"\. Did you mean "wandb"/],
    ['{wandb: {project: a}}', /a map such as \{type: wandb/],
    ['[mlflow, mlflow]', /names mlflow twice/],
    ['{type: wandb, projet: a}', /unknown key "projet" in track.wandb\. Did you mean "project"/],
    ['{type: mlflow, uri: "http://me:pw@127.0.0.1:1"}', /no password or query/],
    ['{type: mlflow, uri: mlruns}', /must be an address/],
  ])
    await assert.rejects(load('tiny.yaml', `track=${value}`), { name: 'UserError', message });
});
