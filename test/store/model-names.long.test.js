// One way to name a model, in commands and in recipes.
import assert from 'node:assert/strict';
import { rmSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { test } from 'node:test';
import { exportModel, removeRuns, resume, train } from '../../dist/index.js';
import { labelOf, resolveModel } from '../../dist/store/model-names.js';
import { withStore } from '../../dist/store/store.js';
import { newPath } from '../export/support.js';
import { interruptAt, project, QUIET, stepsIn, trainAdapter } from './project.js';

const meaning = (name) => withStore({}, 'read', (store) => labelOf(resolveModel(store, name)));
const hashOf = async (subject) => (await exportModel({ subject, out: newPath() })).weights_sha256;

/** Makes validation say that `run` was right at these steps, and wrong at the others. */
const rightAt = (run, ...steps) =>
  withStore({}, 'write', (store) =>
    store
      .sql(
        `UPDATE evaluations SET summary = json_set(summary, '$.accuracy', step IN (SELECT value FROM json_each(?)))
         FROM run_evaluations JOIN runs ON runs.id = run_id WHERE evaluations.id = evaluation_id AND name = ?`,
      )
      .run(JSON.stringify(steps), run),
  );

test('a run that starts from run@best keeps that step, though another becomes the best', async (context) => {
  await project(context, { set: ['train.keep_checkpoints=2', 'eval.keep_best=true'] });
  await rightAt('a', 1);
  const first = await hashOf('a@1');
  assert.deepEqual([await meaning('a'), await meaning('a@best'), await meaning('a@sft')], ['a@2', 'a@1', 'a@2']);
  const set = ['model=a@best', 'lora=null', 'train.steps=2'];
  const whole = await trainAdapter({ name: 'whole', set });
  assert.equal(await hashOf('whole@0'), first);
  await removeRuns({ runs: ['whole'] });
  assert.equal((await trainAdapter({ set, ...interruptAt(1) })).status, 'interrupted');

  await rightAt('a');
  await resume({ ...QUIET, run: 'a', steps: 5 });
  await rightAt('a', 4);
  assert.deepEqual([stepsIn('runs/a').includes('1'), stepsIn('runs/a').includes('2')], [true, false]);
  await assert.rejects(removeRuns({ runs: ['a'] }), /the run "b" reads files of "a"/);
  assert.equal((await resume({ ...QUIET, run: 'b' })).weights_sha256, whole.weights_sha256);
  assert.deepEqual([await hashOf('b@0'), await meaning('a@best')], [first, 'a@4']);
});

test('export says when another step is better, the start included, and not for a tie', async (context) => {
  await project(context, { set: ['train.keep_checkpoints=2'] });
  for (const [steps, better] of [
    [[1], 1],
    [[0], 0],
    [[0, 1, 2], null],
  ]) {
    await rightAt('a', ...steps);
    const warnings = [];
    const reporter = { ...QUIET.reporter, warn: (message) => warnings.push(message) };
    assert.equal((await exportModel({ subject: 'a', out: newPath(), reporter })).better_step, better);
    assert.equal(/is better than step 2.*a@best/.test(warnings.join()), better !== null);
  }
});

test('stages, the start and mistakes', async (context) => {
  await project(context);
  const stage = (name, model) => `{name: ${name}, type: sft, model: ${model}, train: {steps: 1, batch: 2, lr: 0.01}}`;
  writeFileSync(
    'staged.yaml',
    `stages: [${stage('one', 'a@0')}, ${stage('two', 'one')}]\ntype: sft\nmodel: two\ndataset: data.jsonl\ntrain: {steps: 1}`,
  );
  const cache = process.env.RLR_CACHE;
  context.after(() => (cache === undefined ? delete process.env.RLR_CACHE : (process.env.RLR_CACHE = cache)));
  process.env.RLR_CACHE = resolve('cache');
  await train({ ...QUIET, recipe: 'staged.yaml', name: 's@1', group: 'g' });
  const alone = await train({
    ...QUIET,
    recipe: 'staged.yaml',
    name: 'alone',
    set: ['model=a@0', 'train={steps: 1, batch: 2, lr: 0.01}'],
  });
  assert.deepEqual(await Promise.all(['s@1', 's@1@two', 's@1@one', 'owner/name@x', 'runs'].map(meaning)), [
    's@1@1',
    's@1@0',
    's@1@one',
    'owner/name@x',
    resolve('runs'),
  ]);
  assert.equal(await hashOf('s@1@one'), alone.weights_sha256);
  assert.equal(await hashOf('alone@0'), await hashOf('a@0'));
  assert.notEqual(await hashOf('s@1@0'), alone.weights_sha256);

  rmSync('cache', { recursive: true });
  for (const [name, message] of [
    ['s@1@one', /the stage one of "s@1" is no longer in the cache/],
    ['s@1@best', /has no best step/],
    ['a@bets', /no stage "bets".*Did you mean "best"/],
    ['a@1', /no checkpoint at step 1. Choose from the steps 2/],
    ['aloen@1', /no run is named "aloen".*"alone"/],
    ['g', /"g" is a group. Name one of its runs: s@1/],
  ])
    await assert.rejects(hashOf(name), { name: 'UserError', message });
});
