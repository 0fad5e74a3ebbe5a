import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { benchFromTask, describeBenches, loadBench } from '../../dist/data/bench.js';
import { inspectTask } from '../../dist/data/inspect.js';
import { loadTask } from '../../dist/data/task.js';
import { needsSharedData, sharedData } from '../support/needs.js';
import { isolate, quiet } from './helpers.js';

isolate({ RLR_DATA: sharedData });
const WITHOUT_PROMPTS = ['grading/graded-outputs.jsonl', 'hotpotqa/hotpotqa_train_corpus.json'];

test('every public file that has prompts loads by its path', needsSharedData(), async () => {
  const files = readdirSync(sharedData, { recursive: true }).filter((name) => /\.(jsonl?|gz|parquet)$/.test(name));
  assert.ok(files.length > 20);
  for (const name of files.filter((file) => !WITHOUT_PROMPTS.includes(file))) {
    const { rows, rejected } = await loadTask({ source: join(sharedData, name) }, quiet);
    assert.ok(rejected.length <= Math.max(1, rows / 100), `${name}: ${rejected.length} of ${rows} rejected`);
  }
});

test('every bench has the problems that it advertises, and accepts its own golds', needsSharedData(), async () => {
  for (const { name, problems: count, temperature, maxTokens } of describeBenches()) {
    const bench = await loadBench(name, quiet);
    const ids = new Set(bench.problems.map(({ id }) => id));
    assert.deepEqual([bench.name, ids.size, bench.temperature, bench.maxTokens], [name, count, temperature, maxTokens]);
    for (const facet of bench.facets) assert.ok(facet in bench.problems[0].columns, `${name}: ${facet}`);
    if (!bench.template.includes('step by step')) continue;
    for (const problem of bench.problems.slice(0, 30)) {
      assert.ok(bench.check(`\\boxed{${problem.answer}}`, problem, 'strict').correct, `${name} ${problem.id}`);
    }
  }
});

test("a dataset's rows are those of its file, the held-out ones included", needsSharedData(), async () => {
  const counts = async (spec) => {
    const { rows, train, validation, rejected } = await loadTask(spec, quiet);
    return [rows, train.length, validation.length, rejected.length];
  };
  assert.deepEqual(await counts({ source: 'gsm8k' }), [7473, 6973, 500, 0]);
  assert.deepEqual(await counts({ source: 'math' }), [7500, 6998, 500, 2]);
  assert.deepEqual(await counts({ source: join(sharedData, 'aime24/test.jsonl'), validation: 5 }), [30, 25, 5, 0]);
});

function wordPairs(text) {
  const words = text.toLowerCase().replace(/\d+/g, '0').match(/\w+/g);
  return new Set(words.slice(1).map((word, at) => `${words[at]} ${word}`));
}

test('SVAMP is split by story, and trained as it is tested', needsSharedData(), async () => {
  const task = await loadTask({ source: 'svamp' }, quiet);
  assert.deepEqual([task.train.length, task.validation.length, task.test.length], [601, 99, 300]);
  const { check, ...bench } = await loadBench('svamp', quiet);
  assert.deepEqual(benchFromTask(task, 'test', { source: 'svamp' }), { check, ...bench });
  for (const problem of task.train) assert.ok(check(problem.completion, problem, 'strict').correct, problem.id);

  // Word pairs are a different measure from the rare single words that made the split.
  const all = ['train', 'validation', 'test'].flatMap((side) =>
    task[side].map(({ columns }) => ({ side, pairs: wordPairs(columns.question) })),
  );
  const jaccard = (a, b) => {
    const shared = [...a].filter((pair) => b.has(pair)).length;
    return shared / (a.size + b.size - shared);
  };
  const nearest = (one, sameSide) =>
    Math.max(
      ...all.filter((o) => o !== one && (o.side === one.side) === sameSide).map((o) => jaccard(one.pairs, o.pairs)),
    );
  const held = all.filter(({ side }) => side !== 'train');
  assert.ok(Math.max(...held.map((one) => nearest(one, false))) < 0.31);
  assert.ok(held.map((one) => nearest(one, true)).sort()[held.length >> 1] > 0.8);
});

test("overlap is found under another project's template, and not where there is none", needsSharedData(), async () => {
  const counts = async (source) => {
    const { overlaps, notChecked } = await inspectTask(await loadTask({ source }, quiet), quiet);
    assert.deepEqual(notChecked, []);
    return Object.fromEntries(overlaps.filter(({ count }) => count > 0).map(({ bench, count }) => [bench, count]));
  };
  assert.deepEqual(await counts(join(sharedData, 'verl/gsm8k-test.parquet')), { gsm8k: 1319 });
  assert.deepEqual(await counts('svamp'), {});
});
