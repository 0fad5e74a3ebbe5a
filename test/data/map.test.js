import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { loadBench } from '../../dist/data/bench.js';
import { loadTask } from '../../dist/data/task.js';
import { needsPython } from '../support/needs.js';
import { scratch } from '../support/scratch.js';
import { jsonl, listening, pairs, quiet, userError } from './helpers.js';

const sums = (from, length) =>
  jsonl(Array.from({ length }, (_, at) => ({ sum: `${from + at}+1`, reward_model: { ground_truth: 'stale' } })));

const folder = scratch({
  'train.jsonl': sums(0, 600),
  'test.jsonl': sums(1000, 2),
  'ready.jsonl': jsonl([{ prompt: 'As it is', answer: '1' }]),
  'prepare.mjs': `export async function ask(row, index) {
  if (index === 0) console.log('printed');
  return index % 3 === 2 ? null : { prompt: \`\${index}: \${row.sum}?\`, answer: parseInt(row.sum) + 1, chance: Math.random() };
}
export function late(row, index) {
  if (index === 300) throw new Error('no good');
  return { prompt: row.sum };
}
export const batched = (rows) => ({ prompt: [...rows.sum] });`,
  'prepare.py': `import random
def ask(row, index):
    if index == 0: print("printed")
    if index % 3 == 2: return None
    return {"prompt": f"{index}: {row['sum']}?", "answer": eval(row["sum"]), "chance": [random.random(), hash("a") % 999]}
def late(row, idx=None):
    if idx == 300: raise ValueError("no good")
    return {"prompt": row["sum"]}
def exact(row, style="plain"):
    return {"prompt": style + row["sum"], "answer": 3**40, "gap": float("nan")}
def in_place(row):
    row["prompt"] = "forgotten"
`,
});
const at = (name) => join(folder, name);

for (const [file, line, needs] of [
  ['prepare.mjs', 6, {}],
  ['prepare.py', 7, needsPython()],
]) {
  test(`${file} changes and drops rows, of held-out files and benches too, the same each time`, needs, async () => {
    const dataset = { source: at('train.jsonl'), test: at('test.jsonl'), map: at(`${file}:ask`) };
    const task = await loadTask(dataset, quiet);
    const kept = [...Array(600).keys()].filter((index) => index % 3 !== 2);
    assert.deepEqual(
      pairs(task.train),
      kept.map((index) => [`${index}: ${index}+1?`, String(index + 1)]),
    );
    assert.deepEqual(pairs(task.test), [
      ['0: 1000+1?', '1001'],
      ['1: 1001+1?', '1002'],
    ]);
    assert.deepEqual([task.train[0].columns.sum, task.unusedColumns], ['0+1', ['chance']]);
    const bench = await loadBench(at('test.jsonl'), quiet, dataset);
    assert.equal(JSON.stringify(bench.problems), JSON.stringify(task.test));

    const heard = listening();
    assert.deepEqual(pairs((await loadBench(at('ready.jsonl'), heard, dataset)).problems), [['As it is', '1']]);
    assert.match(heard.warnings[0], /lacks the column "sum"/);
  });

  test(`an error in ${file} names the row and the user's line`, needs, async () => {
    await assert.rejects(
      loadTask({ source: at('train.jsonl'), map: at(`${file}:late`) }, quiet),
      userError(new RegExp(`train.jsonl:301: dataset.map .* ${file}:${line}: \\w*Error: no good`)),
    );
    await assert.rejects(
      loadTask({ source: at('ready.jsonl'), map: at(`${file}:ask`) }, quiet),
      userError(/ready.jsonl:1: .* The row has no column "sum"/),
    );
  });
}

test(
  "Python's long numbers stay exact, a setting is not given the index, and dropping all is refused",
  needsPython(),
  async () => {
    const load = (name) => loadTask({ source: at('test.jsonl'), map: at(`prepare.py:${name}`) }, quiet);
    const [{ prompt, answer, columns }] = (await load('exact')).train;
    assert.deepEqual([prompt, answer, columns.gap], ['plain1000+1', String(3n ** 40n), null]);
    await assert.rejects(load('in_place'), userError(/dropped every row/));
  },
);

test('a function that was written for batches is told so', async () => {
  const loading = loadTask({ source: at('test.jsonl'), map: at('prepare.mjs:batched') }, quiet);
  await assert.rejects(loading, userError(/one row, never with a batch/));
});
