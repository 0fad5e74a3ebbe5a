import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { samples } from '../../dist/index.js';
import { byteTokenizer } from '../../dist/model/byte-tokenizer.js';
import { readRollouts } from '../../dist/store/rollouts.js';
import { requireRun } from '../../dist/store/runs.js';
import { withStore } from '../../dist/store/store.js';
import { residentWorkspace, TINY } from '../support/cli.js';

const rlr = residentWorkspace({
  ...TINY,
  'odd.mjs': `export default (replies) =>
    replies.map(({ sample }) => (sample === 0 ? { value: null, reason: 'bell \\x07\\x1b[2J' } : 1));`,
});
const { store } = rlr;
// A step of 600 rollouts is longer than a page.
const settings = [
  'rollout.prompts=30',
  'rollout.group=20',
  'train.steps=2',
  'rewards=[{type: length}, {type: math, outcome: true}, {type: module, source: odd.mjs, name: odd}]',
];
const trained = await rlr.json(
  'train',
  'tiny.yaml',
  '--threads',
  '1',
  '--name',
  'run',
  ...settings.flatMap((setting) => ['--set', setting]),
);
const everything = (await samples({ store, limit: Infinity })).samples;

test('every rollout is read once, in order, while the store is written to', () =>
  withStore({ store }, 'write', (opened) => {
    const keys = [];
    for (const { step, group, sample, tokens, text, problem } of readRollouts(opened, requireRun(opened, 'run'))) {
      if (keys.push(600 * (step - 1) + 20 * group + sample) % 100 === 0)
        opened.sql('UPDATE runs SET error = NULL').run();
      assert.equal(byteTokenizer.decode(tokens), text);
      assert.equal(Number(problem.prompt[0]) + Number(problem.prompt[2]), Number(problem.answer));
    }
    assert.deepEqual(keys, [...Array(1200).keys()]);
  }));

test('a condition finds just the rollouts that meet it', async () => {
  const cases = {
    'odd > 0 and math == 0': ({ rewards }) => rewards.odd.value > 0 && rewards.math.value === 0,
    'outcome == 1': ({ correct }) => correct,
    'length < 1 and tokens > 1 and step == 2': ({ step, tokens }) => step === 2 && tokens > 1,
    'odd is missing': ({ sample }) => sample === 0,
    'odd.reason contains "bell"': ({ sample }) => sample === 0,
    'advantage > 0 or group == 3': ({ advantage, group }) => advantage > 0 || group === 3,
    "prompt contains '1+' and text contains 'A:2'": ({ prompt, text }) => prompt.includes('1+') && text.includes('A:2'),
    'extracted == answer': ({ rewards, answer }) => rewards.math.extracted === answer,
  };
  for (const [where, meets] of Object.entries(cases)) {
    const expected = everything.filter(meets);
    assert.ok(expected.length > 3 && expected.length < 1200, where);
    const found = await samples({ store, where, limit: 3 });
    assert.deepEqual(
      [found.searched, found.matched, found.samples],
      [1200, expected.length, expected.slice(0, 3)],
      where,
    );
  }
});

test('a step agrees with the metrics that training recorded', async () => {
  for (const { step, metrics } of trained.steps) {
    const { matched, searched } = await rlr.json('samples', 'run', '--step', String(step), '--where', 'correct');
    assert.deepEqual([searched, matched / searched], [600, metrics.accuracy]);
  }
});

test('the terminal gets the reasons as harmless text, and the count', async () => {
  const { stdout } = await rlr.run('samples', 'run', '--where', 'odd is missing', '--limit', '1');
  assert.match(stdout, /prompt {5}│ \d\+\d\?\n {2}completion │ /);
  assert.ok(stdout.includes('missing  (bell \\x07\\x1b[2J)'));
  assert.match(stdout, /60 of 1,200 rollouts of run matched/);
});

test('mistakes are named', async () => {
  const cases = [
    [{ where: 'maths == 0' }, /Did you mean "math"/],
    [{ where: '1; DROP TABLE rollouts' }, /found ";"/],
    [{ where: 'constructor' }, /unknown name/],
    [{ step: 9 }, /steps are 1 to 2/],
    [{ stage: 'base' }, /samples no rollouts/],
    [{ bench: 'gsm8k' }, /no evaluation on "gsm8k"/],
    [{ bench: 'held.jsonl', step: 1 }, /at steps 0, 2/],
  ];
  for (const [options, message] of cases)
    await assert.rejects(samples({ store, ...options }), { name: 'UserError', message });
});

test('--bench searches an evaluation, and never pairs a completion with a prompt that has changed', async () => {
  const search = (...flags) => rlr.json('samples', '--bench', 'held.jsonl', ...flags);
  const found = await search('--step', '0', '--where', 'correct and extracted == answer');
  assert.equal(found.matched / found.searched, trained.evals[0].accuracy);
  assert.match(found.samples[0].prompt, /^\d&\d\?$/);
  writeFileSync(join(rlr.folder, 'held.jsonl'), TINY['held.jsonl'].replaceAll('?', '='));
  assert.equal((await search()).samples[0].prompt, null);
  await assert.rejects(search('--where', 'answer == 1'), /has changed/);
});
