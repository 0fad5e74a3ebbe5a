// The lab's recipes learn, with no network. `rlr train lab` is the first thing that a newcomer runs.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { evaluate, train } from '../../dist/index.js';
import { residentWorkspace } from '../support/cli.js';
import { needsSharedData, sharedData } from '../support/needs.js';
import { scratch } from '../support/scratch.js';
import { sharedCache } from '../support/stage-cache.js';

process.env.RLR_CACHE = sharedCache;

const space = residentWorkspace({}, { RLR_DATA: sharedData, RLR_CACHE: sharedCache });
// The weights are the same on any number of threads, and more would only wait for each other beside other tests.
const TRAIN = ['train', 'lab', '--threads', '1'];
const gainOf = ({ evals }) => evals.at(-1).accuracy - evals[0].accuracy;

test('the lab gains at least 0.30 of held-out accuracy, a random reward under 0.10, and compare tells them apart', async () => {
  const real = await space.json(...TRAIN, '--name', 'real');
  assert.deepEqual(
    real.evals.map(({ bench, step }) => [bench, step]),
    [
      ['lab', 0],
      ['lab', real.steps.length],
    ],
  );
  assert.ok(gainOf(real) >= 0.3, `it gained ${gainOf(real)}`);
  const control = await space.json(...TRAIN, '--name', 'control', '--set', 'rewards=[{type: random}]');
  assert.ok(gainOf(control) < 0.1, `the control gained ${gainOf(control)}`);
  assert.equal((await space.json('compare', 'control', 'real')).comparisons[0].verdict, 'better');
});

test(
  'eval straight afterwards takes the latest run, and shows how to evaluate a real model',
  needsSharedData(),
  async () => {
    const { code, stdout, stderr } = await space.run('eval', '--bench', 'math500', '--max-tokens', '32', '--json');
    assert.equal(code, 0, stderr);
    assert.equal(JSON.parse(stdout).results[0].problems, 500);
    assert.match(stderr, /latest run, control/);
    assert.match(stderr, /\d+ of the 500 prompts of math500 are beyond the model's context/);
    assert.match(stderr, /rlr eval HuggingFaceTB\/SmolLM2-135M-Instruct --bench math500/);
  },
);

test("lab-dpo lifts the lab's held-out accuracy", async () => {
  const { evals } = await train({ store: scratch(), threads: 1, recipe: 'lab-dpo', set: ['eval.limit=150'] });
  assert.ok(evals.at(-1).accuracy > evals[0].accuracy + 0.2, JSON.stringify(evals.map(({ accuracy }) => accuracy)));
});

test('RL lifts held-out success with the calculator by at least 0.25, and the tool is what does it', async () => {
  const engine = { store: scratch(), threads: 1 };
  const set = ['train.steps=15', 'eval.limit=100'];
  const { run, evals, steps } = await train({ ...engine, recipe: 'lab-calculator', set });
  assert.ok(evals[1].accuracy - evals[0].accuracy >= 0.25, JSON.stringify(evals.map(({ accuracy }) => accuracy)));
  assert.deepEqual(new Set(steps.map(({ metrics }) => metrics.logprob_gap)), new Set([0]));
  for (const { metrics } of steps) assert.equal(metrics.generated_tokens, metrics.tokens);

  const asked = { ...engine, subject: join(engine.store, run, 'step-000015'), bench: ['lab-calculator'], limit: 100 };
  const accuracyOf = async (more) => (await evaluate({ ...asked, ...more })).results[0].accuracy;
  assert.equal(await accuracyOf({ recipe: 'lab-calculator' }), evals[1].accuracy);
  assert.ok((await accuracyOf({})) < 0.05);
});

test('RL teaches the lab model to search, and lifts its held-out success by 0.25', async () => {
  const set = ['eval.samples=1', 'train.steps=20'];
  const { evals } = await train({ recipe: 'lab-facts', set, store: scratch(), threads: 1 });
  const [before, after] = evals.map(({ accuracy }) => accuracy);
  assert.ok(after - before >= 0.25, `${before} to ${after}`);
});
