// The cookbook's scripts, and that each recipe can read what they write.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { instructions } from '../../dist/grade/constraints/instructions.js';
import { calculate } from '../../dist/parts/tool/calculator.js';
import { dryRun, gradeConstraints, loadRecipe } from '../../dist/index.js';
import { root } from '../support/needs.js';
import { scratch } from '../support/scratch.js';

const lines = (rows) => rows.map((row) => `${JSON.stringify(row)}\n`).join('');

/** Runs a recipe's scripts in a new folder that also holds the recipe. */
function cook(name, scripts, files) {
  const [source, folder] = [join(root, 'recipes/cookbook', name), scratch(files)];
  cpSync(source, folder, { recursive: true });
  for (const script of scripts) execFileSync(process.execPath, [join(source, script)], { cwd: folder });
  const rowsOf = (file) => readFileSync(join(folder, file), 'utf8').trim().split('\n').map(JSON.parse);
  return { recipe: join(folder, `${name}.yaml`), rowsOf };
}

const TINY = '{shape: {layers: 1, width: 16, heads: 2, mlp: 16, context: 1024}}';

test('tickets are read as JSON to extract', async () => {
  const { dataset, example } = await dryRun({ recipe: cook('tickets', ['tickets.js']).recipe, set: [`model=${TINY}`] });
  assert.equal(dataset.checker, 'json');
  assert.match(example.trained[0], /^\{"team": "\w+", "product": "\w+", "order": (\d+|null), "urgent": (true|false)\}/);
});

test("each story's demonstration shows what the calculator gives, which is its answer", async () => {
  const { recipe, rowsOf } = cook('calculator', ['stories.js']);
  const stories = rowsOf('stories.jsonl');
  assert.equal(stories.length, 1200);
  for (const { completion, answer } of stories) {
    const [, expression, result] = /^<calculator>(.*)<\/calculator><result>(.*)<\/result>/.exec(completion);
    assert.deepEqual([calculate(expression).text, result], [answer, answer]);
  }
  assert.equal((await loadRecipe({ recipe })).recipe.stages[0].type, 'sft');
});

test('instructions leave out every fifth kind of constraint, and each demonstration follows its own', async () => {
  const subjects = ['garden', 'station', 'market', 'harbour', 'forest', 'kitchen', 'museum', 'theatre'];
  const completion = subjects.map((one) => `The little ${one} is quiet in the early morning.`).join(' ');
  const drafts = lines([{ prompt: 'Describe a small town.', completion }]);
  const { recipe, rowsOf } = cook('instructions', ['requests.js', 'prepare.js'], { 'drafts.jsonl': drafts });
  const shown = rowsOf('demonstrations.jsonl');
  assert.ok(shown.every((row) => gradeConstraints(row.completion, row, 'strict').correct));
  const asked = new Set([...shown, ...rowsOf('prompts.jsonl')].flatMap((row) => row.instruction_id_list));
  assert.deepEqual(asked, new Set(Object.keys(instructions).filter((_, at) => at % 5 !== 4)));
  assert.equal(rowsOf('requests.jsonl').length, 1500);
  assert.equal((await loadRecipe({ recipe })).recipe.rewards[0].type, 'constraints');
});

test('the other recipes resolve', async () => {
  const pairs = lines([{ prompt: 'Well?', chosen: 'Good.', rejected: 'Bad.' }]);
  const reviews = await loadRecipe({ recipe: cook('reviews', ['openings.js'], { 'pairs.jsonl': pairs }).recipe });
  assert.equal(reviews.recipe.stages[0].type, 'reward-model');
  assert.equal((await loadRecipe({ recipe: cook('countdown', []).recipe })).recipe.dataset.source, 'countdown');
});
