import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { loadTask } from '../../dist/data/task.js';
import { workspace } from '../support/cli.js';
import { needsSharedData, sharedData } from '../support/needs.js';
import { fileWith, jsonl, quiet } from './helpers.js';

test("what a map imports is among a run's inputs, for a resume and for its stored evaluations", async () => {
  const { folder, run, json } = workspace({
    'rows.jsonl': jsonl(Array.from({ length: 12 }, (_, a) => ({ a }))),
    'gold.ts': 'export const gold = (a: number) => a + 1;',
    'prepare.ts': `import { gold } from './gold.js';
export const ask = ({ a }: { a: number }) => ({ prompt: a + '+1?', answer: gold(a), completion: 'A:' + gold(a) });`,
    'mapped.yaml': `type: sft
model: {shape: {layers: 1, width: 16, heads: 1, mlp: 16, context: 32}}
dataset: {source: rows.jsonl, map: prepare.ts, test: 4}
train: {steps: 1, batch: 2}
eval: {max_tokens: 2}`,
  });
  await json('train', 'mapped.yaml', '--name', 'one', '--threads', '1');
  const outdated = async () => (await json('show', 'one')).evals.map((one) => Boolean(one.outdated));
  assert.deepEqual(await outdated(), [false, false]);
  writeFileSync(join(folder, 'gold.ts'), 'export const gold = (a: number) => a + 2;');
  assert.deepEqual(await outdated(), [true, true]);
  assert.match((await run('resume', 'one', '--steps', '2')).stderr, /changed since .*gold\.ts \(dataset\.map\)/);
});

test('a built-in dataset keeps its template unless the map makes the prompt', needsSharedData(), async () => {
  process.env.RLR_DATA = sharedData;
  const file = fileWith(
    'notebook.mjs',
    `export const chat = (x) => ({ prompt: [{ role: 'system', content: 'Use tags.' }, { role: 'user', content: x.question }], answer: x.answer.split('####')[1].trim() });
export const short = (x) => (x.question.length < 100 ? x : null);`,
  );
  const chat = await loadTask({ source: 'gsm8k', map: `${file}:chat` }, quiet);
  for (const { prompt, answer, columns } of [chat.train[0], chat.validation[0], chat.test[0]])
    assert.deepEqual([prompt.map(({ content }) => content), answer], [['Use tags.', columns.question], columns.answer]);
  const short = await loadTask({ source: 'gsm8k', map: `${file}:short` }, quiet);
  assert.ok(short.train.every(({ prompt, columns }) => prompt.includes('\\boxed') && columns.question.length < 100));
});
