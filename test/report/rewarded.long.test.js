// A task with no answers, whose held-out data is scored by its rewards; and every name of a model.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { serveReport } from '../../dist/report/serve/server.js';
import { residentWorkspace, TINY } from '../support/cli.js';

const rows = Array.from({ length: 24 }, (_, at) => `{"prompt": "${at % 6}+${Math.floor(at / 6)}?"}\n`);
const rlr = residentWorkspace({
  ...TINY,
  'asks.jsonl': rows.join(''),
  'digit.mjs': `export default (replies) =>
    replies.map(({ text }) => ({ value: Number(text[2]) || 0, metrics: { odd: text.charCodeAt(2) % 2 } }));`,
  'free.yaml': `${TINY['tiny.yaml'].slice(0, TINY['tiny.yaml'].indexOf('\ndataset:'))}
dataset: {source: asks.jsonl, validation: 8, system: Add.}
algorithm: grpo
rewards: [{type: module, source: digit.mjs, name: digit}, {type: length}]
rollout: {prompts: 4, group: 4, max_tokens: 8}
train: {steps: 4, lr: 1.0e-3, checkpoint_every: 2}
eval: {every: 2, samples: 4, temperature: 1, max_tokens: 8}
`,
});
const trained = await rlr.json('train', 'free.yaml', '--threads', '1', '--name', 'run');
const [first, , last] = trained.evals;
await rlr.json('eval', 'run', '--bench', 'validation', '--limit', '2', '--threads', '1');
const search = (...args) => rlr.json('samples', ...args, '--limit', '100');
const meanReward = ({ samples }) => samples.reduce((total, { reward }) => total + reward, 0) / samples.length;
const assertNear = (value, expected) => assert.ok(Math.abs(value - expected) < 1e-9, `${value} is not ${expected}`);

test('an evaluated sample has its rewards and no verdict, and fails below the best', async () => {
  const all = await search('run', '--bench', 'validation');
  assertNear(meanReward(all), last.reward);
  for (const { correct, rewards, text } of all.samples)
    assert.deepEqual(
      [correct, Object.keys(rewards), rewards.digit.value],
      [null, ['digit', 'length'], Number(text[2]) || 0],
    );
  const best = Math.max(...all.samples.map(({ reward }) => reward));
  const failed = await search('run', '--bench', 'validation', '--where', 'failed');
  assert.ok(failed.matched > 0);
  assert.deepEqual(
    failed.samples,
    all.samples.filter(({ reward }) => reward < best),
  );
  assert.deepEqual([all.searched, (await search('run', '--trial')).samples.at(-1).group], [32, 1]);
});

test('samples takes every name of a model', async () => {
  for (const name of ['run@0', 'run@base']) assertNear(meanReward(await search(name)), first.reward);
  const best = trained.evals.find(({ step }) => step === trained.best_step);
  assertNear(meanReward(await search('run@best', '--bench', 'validation')), best.reward);
  assertNear(meanReward(await search('run@3')), trained.steps[2].metrics.reward);
  assert.equal((await search('run@rl')).searched, 64);
  const folder = 'runs/run/step-000002';
  assert.match((await rlr.run('samples', folder)).stderr, /has no evaluation/);
  const { results } = await rlr.json('eval', folder, '--bench', 'held.jsonl', '--max-tokens', '8', '--threads', '1');
  const found = await search(folder, '--where', 'prompt contains "&" and failed');
  assertNear(found.matched / found.searched, 1 - results[0].accuracy);
  assert.match((await rlr.run('samples', 'run@2', '--step', '3')).stderr, /cannot go with --step/);
});

test('the terminal gets a system prompt once, and what a reward logs', async () => {
  const { stdout } = await rlr.run('samples', 'run', '--limit', '3');
  assert.deepEqual(stdout.match(/(?<=system +│ ).*/g), ['Add.', '(as above)', '(as above)']);
  const shown = (await rlr.run('show')).stdout;
  assert.match(shown, new RegExp(`^digit/odd +${trained.steps[0].metrics['digit/odd'].toFixed(3)}`, 'm'));
  assert.doesNotMatch(shown, /NaN|accuracy/);
});

test('both reports are of the reward, and a trial is neither the headline nor a point of the curve', async (t) => {
  await rlr.json('compare', 'run@0', 'run', '--html', 'page.html', '--threads', '1');
  const served = await serveReport({ store: rlr.store, port: 0 });
  t.after(() => served.close());
  const pages = [readFileSync(join(rlr.folder, 'page.html'), 'utf8'), await (await fetch(served.url)).text()];
  const dataOf = (page) => JSON.parse(/<script id="data".*?>(.*?)<\/script>/s.exec(page)[1]);
  for (const page of pages) {
    const main = /<main>.*<\/main>/s.exec(page)[0];
    assert.doesNotMatch(main, /NaN|undefined|>Accuracy/);
    assert.equal(/id="evaluations".*?<b>(.*?)<\/b>/s.exec(main)[1], last.reward.toFixed(3));
    const { figures } = dataOf(page);
    const { x, lines } = figures.find(({ title }) => title.startsWith('Reward on'));
    assert.deepEqual(
      [x, lines[0].runs[0]],
      [[0, 2, 4], trained.evals.map(({ reward }) => Number(reward.toPrecision(5)))],
    );
    assert.ok(figures.some(({ title }) => title === 'digit/odd'));
  }
  const { name } = dataOf(pages[1]).sources.find(({ kind }) => kind === 'failures');
  const { cards } = await (await fetch(`${served.url}samples?kind=failures&run=run&source=${name}`)).json();
  const { samples } = await search('run', '--bench', 'validation');
  assert.deepEqual(
    cards.map(({ reward }) => reward),
    samples.map(({ reward }) => reward).sort((a, b) => a - b),
  );
});
