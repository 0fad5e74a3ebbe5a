import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { parse } from 'csv-parse/sync';
import { metricsCsv } from '../../dist/report/metrics.js';
import { findWarnings } from '../../dist/report/warnings.js';
import { rolloutMetrics } from '../../dist/train/rl/rollout-metrics.js';
import { residentWorkspace, TINY } from '../support/cli.js';

const rlr = residentWorkspace({
  ...TINY,
  'rewards.mjs': `export const ones = (replies) => replies.map(({ text }) => text === 'A:1');
    export const flaky = (replies) => replies.map(({ sample }) => (sample === 0 ? null : sample));
    export const huge = (replies, { step }) => replies.map(({ sample }) => (step === 2 ? 1e300 : 1) * sample);`,
});
const train = (name, ...settings) =>
  rlr.json(
    'train',
    'tiny.yaml',
    '--threads',
    '1',
    '--name',
    name,
    ...settings.flatMap((setting) => ['--set', setting]),
  );
const own = (name) => `{type: module, source: "rewards.mjs:${name}", name: ${name}}`;
const kinds = (warnings) => warnings.map(({ kind }) => kind);

test('an empty store says how to start', async () => {
  const { code, stderr } = await rlr.run('show');
  assert.equal(code, 2);
  assert.match(stderr, /has no runs yet/);
});

test('a healthy run is shown with its curves, and no warning', async () => {
  const trained = await train('healthy');
  const shown = await rlr.json('show');
  assert.deepEqual(shown, { ...trained, stage: 'rl', stages: ['base', 'rl'], total_steps: 6, warnings: [] });
  const { stdout } = await rlr.run('show');
  for (const part of [/^healthy: finished/, /entropy\n.*┤/, /^math .* 0%$/m, /held\.jsonl +6 /, /No warnings/])
    assert.match(stdout, part);
});

test('--stage shows an earlier stage', async () => {
  const { steps, evals } = await rlr.json('show', 'healthy', '--stage', 'base');
  assert.deepEqual([steps.length, evals.length], [150, 0]);
  assert.match((await rlr.run('show', '--stage', 'bse')).stderr, /Did you mean "base"/);
});

test('--csv holds every metric exactly, and no formula', async () => {
  const { steps } = await rlr.json('show');
  await rlr.run('show', '--csv', 'out/metrics.csv');
  const csv = readFileSync(join(rlr.folder, 'out/metrics.csv'), 'utf8');
  assert.deepEqual(
    parse(csv, { columns: true, cast: true }),
    steps.map(({ metrics, ...rest }) => ({ ...rest, ...metrics })),
  );
  assert.equal((await rlr.run('show', '--csv')).stdout, csv);
  assert.match((await rlr.run('show', '--csv', 'out')).stderr, /it is a folder/);
  assert.equal((await rlr.run('show', '--csv', 'out/metrics.csv')).code, 0);
  for (const command of [
    ['show', '--csv'],
    ['report', '--html'],
  ]) {
    const { code, stderr } = await rlr.run(...command, 'sums.jsonl');
    assert.deepEqual([code, /holds something else/.test(stderr)], [2, true]);
    assert.equal(readFileSync(join(rlr.folder, 'sums.jsonl'), 'utf8'), TINY['sums.jsonl']);
  }
  const uneven = [{ '=A1()': -1 }, { 'a,b': 2 }].map((metrics, at) => ({ step: at + 1, seconds: 1, metrics }));
  assert.equal(metricsCsv(uneven), `step,seconds,'=A1(),"a,b"\n1,1,-1,\n2,1,,2\n`);
});

test('a reward that pays for one answer is hacked, and the policy collapses', async () => {
  await train(
    'hacked',
    `rewards=[${own('ones')}]`,
    'train.steps=40',
    'train.lr=5e-3',
    'rollout.prompts=16',
    'eval.samples=16',
  );
  const { warnings } = await rlr.json('show');
  assert.deepEqual(kinds(warnings), ['reward-hacking', 'entropy-collapse', 'signal-free']);
  const { stdout } = await rlr.run('show');
  for (const { message, advice } of warnings) assert.ok(stdout.includes(`${message}\n  ${advice}`));
});

test('completions cut short leave a constant reward, and a flaky one is counted', async () => {
  await train('cut', 'rollout.max_tokens=2', 'rollout.temperature=2', `rewards=[{type: math}, ${own('flaky')}]`);
  const { warnings } = await rlr.json('show');
  assert.deepEqual(kinds(warnings), ['constant-reward', 'truncation', 'missing-reward']);
  assert.match(warnings[0].message, /"math" was 0 for every rollout/);
  assert.match(warnings[2].message, /"flaky" was missing for 25%/);
  assert.match(warnings[2].advice, /rlr samples cut --where 'flaky is missing'/);
});

test('an overflowing gradient is reported as a refused update', async () => {
  await train('refused', `rewards=[${own('huge')}]`, 'advantage.scale=none');
  const { warnings } = await rlr.json('show');
  assert.match(warnings.find(({ kind }) => kind === 'refused-updates').message, /at step 2/);
});

const stepsOf = (metric, values) =>
  values.map((value, at) => ({ step: at + 1, seconds: 1, metrics: { [metric]: value } }));

test('a constant reward is no fault where it has no weight, or pays its tokens', () => {
  const check = (weight, perToken) => {
    const rolloutOf = (paid) => ({
      ...{ problem: {}, tokens: [1], entropies: [1], reward: paid, correct: null },
      scores: { side: { value: 0, perToken: perToken && [paid] } },
    });
    const metrics = { ...rolloutMetrics([[0, 1].map(rolloutOf)]), 'weight/side': weight };
    return kinds(findWarnings({ steps: [1, 2, 3, 4].map((step) => ({ step, metrics })), evals: [] }));
  };
  assert.deepEqual([check(1), check(0), check(1, true)], [['constant-reward'], [], []]);
});

test('a gap between sampler and trainer is reported, and rounding is not', () => {
  assert.deepEqual(findWarnings({ steps: stepsOf('logprob_gap', [0, 0.02]), evals: [] }), []);
  const [{ kind, message }] = findWarnings({ steps: stepsOf('logprob_gap', [0, 0.7, 0.2]), evals: [] });
  assert.equal(kind, 'logprob-gap');
  assert.match(message, /step 2 .* by 0\.7/);
});

test('reward hacking needs a rise and a fall that are both beyond noise, under the same settings', () => {
  const evaluation = (step, accuracy, samples = 1) => ({
    step,
    bench: 'b',
    accuracy,
    interval: [accuracy - 0.05, accuracy + 0.05],
    settings: { samples },
  });
  const check = (rewards, last) =>
    kinds(findWarnings({ steps: stepsOf('reward', rewards), evals: [evaluation(0, 0.5), last] }));
  const rising = [0.1, 0.2, 0.3, 0.5, 0.6, 0.8];
  assert.deepEqual(check(rising, evaluation(6, 0.3)), ['reward-hacking']);
  assert.deepEqual(check(rising, evaluation(6, 0.47)), []);
  assert.deepEqual(check(rising, evaluation(6, 0.3, 8)), []);
  assert.deepEqual(check([0.4, 0.6, 0.3, 0.7, 0.4, 0.7], evaluation(6, 0.3)), []);
});

test('over-optimisation needs a learned reward that goes on rising after true accuracy has peaked', () => {
  const check = (accuracyAt, type = 'model') => {
    const steps = Array.from({ length: 40 }, (_, step) => ({
      step,
      metrics: { accuracy: accuracyAt(step) + (step % 2) / 20, 'reward/rm': step / 10 },
    }));
    return kinds(findWarnings({ steps, evals: [] }, { type: 'rl', rewards: [{ type, name: 'rm', weight: 1 }] }));
  };
  const peaked = (step) => 0.6 - Math.abs(step - 15) / 80;
  assert.deepEqual(check(peaked), ['over-optimisation']);
  assert.deepEqual(check(peaked, 'length'), []);
  assert.deepEqual(
    check((step) => Math.min(0.6, step / 20)),
    [],
  );
});
