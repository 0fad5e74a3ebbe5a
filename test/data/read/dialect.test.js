// The settings for what a file cannot say of itself, as the commands take them.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { table } from '../../../dist/cli/output.js';
import { readCorpus } from '../../../dist/data/corpus.js';
import { openBench } from '../../../dist/eval/benches.js';
import { score } from '../../../dist/score/score.js';
import { resume, train } from '../../../dist/train/train.js';
import { scratch } from '../../support/scratch.js';
import { fileWith, pairs, quiet, userError } from '../helpers.js';

const TEXT = 'question,answer,completion\nCafé?,"2,5",\\boxed{2.5}\n';
const SAVED = Buffer.from(TEXT, 'latin1');
const dialect = { encoding: 'windows-1252', decimal: 'comma' };

test('a bench and a file of completions take the settings', async () => {
  const file = fileWith('a.csv', SAVED);
  assert.deepEqual(pairs((await openBench(file, dialect, quiet)).problems), [['Café?', '2.5']]);
  const options = { subject: file, reward: ['math'], store: scratch(), ...quiet };
  await assert.rejects(score(options), userError(/a\.csv:2: .*--encoding/));
  assert.equal((await score({ ...options, ...dialect })).rows[0].total, 1);
});

test("a corpus takes the search tool's encoding", async () => {
  const first = (reading) => readCorpus(fileWith('a.txt', SAVED), { characters: 99, ...reading }, quiet).next();
  await assert.rejects(first({}), userError(/the search tool's "encoding"/));
  assert.equal((await first({ encoding: 'windows-1252' })).value.text, TEXT.trim());
});

test('a map of titles to texts may have a comment, a fence and a missing text', async () => {
  const file = fileWith('a.json', '```json\n// mine\n{"Gone": null, "Tea": "Green // leaves",}\n```\n');
  const { value } = await readCorpus(file, { characters: 99 }, quiet).next();
  assert.deepEqual(value, { title: 'Tea', text: 'Green // leaves' });
});

test('a resume takes the settings and keeps them, but only for the same problems', async () => {
  process.env.RLR_CACHE = scratch();
  const file = fileWith('a.csv', TEXT.replace('2,5', '2.5'));
  const model = 'model: {shape: {layers: 1, width: 16, heads: 1, mlp: 16, context: 64}}';
  const recipe = fileWith('a.yaml', `type: sft\n${model}\ndataset: {source: ${file}}\ntrain: {steps: 1, batch: 1}\n`);
  const engine = { store: scratch(), threads: 1, ...quiet };
  const { run } = await train({ ...engine, recipe });
  writeFileSync(file, SAVED);
  await assert.rejects(resume({ ...engine, run, steps: 2, ...dialect, decimal: 'point' }), userError(/changed since/));
  await resume({ ...engine, run, steps: 2, ...dialect });
  assert.equal((await resume({ ...engine, run, steps: 3 })).status, 'finished');
});

test('columns line up beside wide characters and accents', () => {
  assert.deepEqual(
    table([
      ['数学', 'x'],
      ['e\u0301', 'y'],
    ]),
    ['数学  x', 'e\u0301     y'],
  );
});
