import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { report, samples, train } from '../../dist/index.js';
import { byteTokenizer } from '../../dist/model/byte-tokenizer.js';
import { spansOf, stepsOf } from '../../dist/report/credit.js';
import { workspace } from '../support/cli.js';
import { sharedCache } from '../support/stage-cache.js';

const stored = (text, advantages, rest) => ({
  ...{ text, advantages, advantage: 0, finish: 'stop', written: null, scores: {} },
  tokens: [...byteTokenizer.encode(text), byteTokenizer.endId],
  ...rest,
});

test('spans spell the completion, join equal advantages, and keep a character of several tokens whole', () => {
  const rollout = stored('abé\nc', [1, 1, 5, -2, -2, 3, 4], { written: [0, 1, 1, 1, 1, 1, 1] });
  assert.deepEqual(spansOf(rollout, byteTokenizer).map(Object.values), [
    ['a', null],
    ['b', 1],
    ['é\n', -2],
    ['c', 3],
    ['', 4],
  ]);
  assert.equal(spansOf(rollout, undefined), null);
});

test("steps are cut wherever any reward cuts them, and have their tokens' mean advantage", () => {
  const step = (end, value, tokens = end) => ({ characters: end, tokens, value });
  const scores = { fine: { steps: [step(2, 1), step(4, null, 5)] }, whole: { steps: [step(4, 7, 5)] }, plain: {} };
  assert.deepEqual(stepsOf(stored('a\nbc', [1, 3, 0, 3, 6], { scores })), [
    { text: 'a\n', advantage: 2, rewards: { fine: 1 } },
    { text: 'bc', advantage: 3, rewards: { fine: null, whole: 7 } },
  ]);
});

test('an empty step does not hide the score of the one before it', () => {
  const steps = [1, 0].map((value) => ({ characters: 2, tokens: 3, value }));
  assert.deepEqual(stepsOf(stored('ab', null, { scores: { rungs: { steps } } }))[0].rewards, { rungs: 1 });
});

test('a rollout is shown, and found, under the prompt that it was sampled with', async () => {
  const row = { prompt: '1+2+3?', answer: '6', subproblems: [{ question: '1+2?', answer: '3' }] };
  const recipe = `model: {shape: {layers: 1, width: 16, heads: 2, mlp: 16, context: 256}}
dataset: rows.jsonl
rewards: [{type: math}, {type: formula, formula: mean_logprob}]
rollout: {prompts: 1, group: 4, max_tokens: 2}
train: {steps: 1}`;
  const { folder, store } = workspace({ 'rows.jsonl': JSON.stringify(row), 'mine.yaml': recipe });
  const set = ['rollout.template="{prompt} {subproblems}"'];
  await train({ recipe: join(folder, 'mine.yaml'), with: ['scrl'], set, store, threads: 1 });
  const prompts = (await samples({ store })).samples.map(({ prompt }) => prompt);
  assert.deepEqual(prompts.slice(0, 2), Array(2).fill(prompts[0]));
  assert.deepEqual(
    prompts.map((prompt) => JSON.stringify(prompt).includes('1. 1+2?')),
    [false, false, true, true],
  );
  const found = await samples({ store, where: "prompt contains '1. 1+2?'" });
  assert.deepEqual(
    found.samples.map(({ sample }) => sample),
    [2, 3],
  );
});

test("rlr samples and the report show a run's advantages by token, and its rewards by step", async () => {
  process.env.RLR_CACHE = sharedCache;
  const space = workspace({}, { FORCE_COLOR: '1' });
  const rewards = 'rewards=[{type: math}, {type: lab-steps, name: process, weight: 0}]';
  const set = ['train.steps=1', 'rollout.prompts=4', 'eval.bench=[]', rewards];
  await train({ recipe: 'lab', with: ['prorag'], set, store: space.store, threads: 1 });
  const found = (await samples({ store: space.store, limit: 32 })).samples;
  for (const { spans, steps, text } of found)
    for (const parts of [spans, steps]) assert.equal(parts.map((part) => part.text).join(''), text);
  const { group, sample, spans, steps } = found.find((one) => one.spans.length > 1);

  const { stdout } = await space.run('samples', '--where', `group == ${group} and sample == ${sample}`);
  assert.match(stdout, /steps +│ +process +advantage/);
  assert.ok(stdout.includes(`m${spans[0].text.split('\n')[0]}\x1b[0m`), stdout);
  const { html } = await report({ store: space.store, html: join(space.folder, 'page.html') });
  assert.ok(readFileSync(html, 'utf8').includes(JSON.stringify(steps)));
});
