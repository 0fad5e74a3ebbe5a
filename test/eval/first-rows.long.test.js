import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { openBench } from '../../dist/eval/benches.js';
import { evaluateModel } from '../../dist/eval/evaluate-model.js';
import { compare, resume, train } from '../../dist/index.js';
import { readEvaluations, readSamples } from '../../dist/store/evaluations.js';
import { modelAt } from '../../dist/store/model-names.js';
import { requireRun } from '../../dist/store/runs.js';
import { withStore } from '../../dist/store/store.js';
import { supervise } from '../../dist/util/reporter.js';
import { scratch } from '../support/scratch.js';

const rows = (sign) =>
  Array.from({ length: 20 }, (_, at) => `{"prompt": "${at}${sign}1", "answer": "${at}"}`).join('\n');
const folder = scratch({
  'train.jsonl': rows('*'),
  'held.jsonl': rows('/'),
  'recipe.yaml': `model: {shape: {layers: 1, width: 16, heads: 2, mlp: 16, context: 64}}
dataset: {source: train.jsonl, validation: held.jsonl}
rewards: [{type: random}]
rollout: {prompts: 2, group: 4, max_tokens: 4}
train: {steps: 1, lr: 0.01}
eval: {limit: 3, max_tokens: 4}`,
});
const engine = { store: join(folder, 'runs'), threads: 1 };
const recipe = join(folder, 'recipe.yaml');

test("a run whose limit took the first rows goes on with them, and is never paired with today's sample", async () => {
  await train({ ...engine, recipe, name: 'old' });
  await withStore(engine, 'write', async (store) => {
    const run = requireRun(store, 'old');
    const bench = await openBench('validation', { limit: 3, maxTokens: 4, first: true }, supervise({}), run.recipe);
    store.sql('DELETE FROM run_evaluations').run();
    for (const step of [0, 1])
      await evaluateModel(store, modelAt(store, run, step), [bench], engine, { asRecipe: true, unscored: true });
    store.sql("UPDATE evaluations SET summary = json_remove(summary, '$.rlr')").run();
  });
  const { best_step: best } = await resume({ ...engine, run: 'old', steps: 2 });
  const askedOf = (name) =>
    withStore(engine, 'read', (store) =>
      readEvaluations(store, requireRun(store, name)).map(({ id }) =>
        readSamples(store, id)
          .map((one) => one.problemId)
          .join(),
      ),
    );
  assert.deepEqual([await askedOf('old'), best], [['1,2,3', '1,2,3', '1,2,3'], 0]);

  await train({ ...engine, recipe, name: 'new', set: ['seed=2'] });
  const [sample] = await askedOf('new');
  assert.notEqual(sample, '1,2,3');
  await assert.rejects(compare({ ...engine, subjects: ['old', 'new'] }), /evaluated differently/);
  await compare({ ...engine, subjects: ['old', 'new'], limit: 3 });
  assert.equal((await askedOf('old')).at(-1), sample);
});
