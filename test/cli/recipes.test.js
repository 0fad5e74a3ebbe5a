import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { init } from '../../dist/recipe/init.js';
import { list } from '../../dist/recipe/list.js';
import { loadRecipe } from '../../dist/recipe/load.js';
import { residentWorkspace, TINY, workspace } from '../support/cli.js';
import { scratch } from '../support/scratch.js';

const MISTAKES = {
  'a misspelt key': ['train:\n  stpes: 3', /bad\.yaml:3: unknown key "stpes" in train\. Did you mean "steps"\?/],
  'a wrong type': ['train:\n  lr: fast', /bad\.yaml:3: train\.lr must be a number, but is "fast"/],
  'a missing file': ['dataset: sum.jsonl', /bad\.yaml:2: .*sum\.jsonl does not exist\. Did you mean "sums\.jsonl"\?/],
  'an unknown part': ['rewards:\n  - {type: lenght}', /bad\.yaml:3: unknown reward "lenght"\. Did you mean "length"\?/],
  'an unsupported architecture': ['model: ./mamba', /config\.json:2: unsupported architecture "mamba".*nearest/],
};

describe('the command line', { concurrency: 2 }, () => {
  for (const [mistake, [text, message]] of Object.entries(MISTAKES)) {
    test(`${mistake} exits 2 before any work, with one message`, async () => {
      const { run, store, environment } = workspace({
        ...TINY,
        'bad.yaml': `extends: tiny.yaml\n${text}\n`,
        'mamba/config.json': '{\n  "model_type": "mamba"\n}',
      });
      const { code, stdout, stderr } = await run('train', 'bad.yaml');
      assert.deepEqual([code, stdout, stderr.trimEnd().split('\n').length], [2, '', 1]);
      assert.match(stderr, message);
      assert.deepEqual([store, environment.RLR_CACHE].filter(existsSync), []);
    });
  }

  test("another model's folder leaves out the stage that made the old one", async () => {
    const { json, store } = residentWorkspace({ ...TINY, 'my.csv': 'Question;Answer\n1+1?;2\n' });
    const brief = ['--set', 'stages.base.train.steps=1', '--set', 'train.steps=1', '--threads', '1'];
    const { run } = await json('train', 'tiny.yaml', ...brief, '--set', 'rewards=[random]');
    const config = readdirSync(join(store, run), { recursive: true }).find((name) => name.endsWith('/config.json'));
    const model = `model=${join(store, run, config, '..')}`;
    const { stages, dataset } = await json('train', 'lab', '--set', model, '--set', 'dataset=my.csv', '--dry-run');
    assert.deepEqual([stages.map(({ name }) => name), dataset.first], [['rl'], [{ prompt: '1+1?', answer: '2' }]]);
  });

  test('init writes a recipe whose schema line resolves, and never overwrites', async () => {
    const { json, run, folder } = residentWorkspace({});
    const { file } = await json('init', 'new folder/mine.yaml');
    const [, address] = /^# yaml-language-server: \$schema=(\S+)\n/.exec(readFileSync(file, 'utf8'));
    assert.ok(JSON.parse(readFileSync(fileURLToPath(new URL(address, pathToFileURL(file))))).properties.rewards);
    // It is the lab, which other tests train.
    const [mine, lab] = await Promise.all([file, 'lab'].map((recipe) => loadRecipe({ recipe })));
    assert.deepEqual(mine.recipe, lab.recipe);

    writeFileSync(join(folder, 'recipe.yaml'), 'mine');
    const { code, stderr } = await run('init');
    assert.deepEqual([code, readFileSync(join(folder, 'recipe.yaml'), 'utf8')], [2, 'mine']);
    assert.match(stderr, /recipe\.yaml: this file exists/);
  });

  test("the starter's comments can all be uncommented", async () => {
    const { file } = init({
      file: join(scratch({ 'problems.jsonl': '', 'rewards.py': '', 'brevity.ts': '' }), 'a.yaml'),
    });
    const [head, body] = readFileSync(file, 'utf8').split(/^(?=extends:)/m);
    writeFileSync(file, head + body.replace(/^( *)# /gm, '$1'));
    const { recipe, warnings } = await loadRecipe({ recipe: file });
    assert.deepEqual([recipe.stages, warnings, recipe.rewards.length, recipe.eval.bench], [[], [], 4, ['validation']]);
  });

  test('list names what is built in', async () => {
    const { json, run } = residentWorkspace({});
    assert.deepEqual(await json('list', 'methods'), list('methods'));
    assert.match((await run('list', 'benches')).stdout, /^math500 +500 /m);
    assert.ok(list('recipes').recipes.some(({ name }) => name === 'lab'));
    assert.equal(list('parts').parts.find(({ type }) => type === 'math').options.extract.default, 'strict');
    assert.throws(() => list('method'), /Did you mean "methods"/);
  });
});
