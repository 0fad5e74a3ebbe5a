// Steering a run: `resume --set`, patience, the optimizer's state and the library's callback.
import assert from 'node:assert/strict';
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { dryRun, recipeDifferences, resume, show, train } from '../../dist/index.js';
import { requireRun } from '../../dist/store/runs.js';
import { withStore } from '../../dist/store/store.js';
import { project, QUIET, stepsIn, trainAdapter } from '../store/project.js';
import { needsPython } from '../support/needs.js';

const start = (name, set, options) => train({ ...QUIET, recipe: 'base.yaml', name, set, ...options });
const goOn = (run, set, options) => resume({ ...QUIET, run, set, ...options });
const stopAt = (at) => ({ onStep: ({ step, stop }) => step === at && stop() });
const recipeOf = (name) => withStore({}, 'read', (store) => requireRun(store, name).recipe);
const ratesOf = ({ steps }) => steps.map(({ metrics }) => Number(metrics.lr.toPrecision(9)));
const withOptimizer = (run) =>
  stepsIn(`runs/${run}`).filter((step) =>
    existsSync(`runs/${run}/step-${step.padStart(6, '0')}/optimizer.safetensors`),
  );

test('a change acts from its step, sets the run apart, and its recipe trains the same weights again', async (context) => {
  await project(context);
  assert.equal((await start('b', ['train.steps=9'], stopAt(2))).status, 'interrupted');
  const changed = await goOn('b', ['train.lr=0.002', 'train.steps=4', 'train.keep_checkpoints=2']);
  assert.deepEqual(ratesOf(changed), [0.01, 0.01, 0.002, 0.002]);
  const recipe = await recipeOf('b');
  assert.deepEqual(recipe.changes, [
    { step: 2, key: 'train.steps', from: 9, to: 4, neutral: true },
    { step: 2, key: 'train.lr', from: 0.01, to: 0.002 },
    { step: 2, key: 'train.keep_checkpoints', from: 1, to: 2, neutral: true },
  ]);
  assert.deepEqual(recipeDifferences([recipe, { ...recipe, changes: undefined }]), [
    { path: 'changes.train.lr', values: ['0.01 until step 2', null] },
  ]);
  assert.equal((await train({ ...QUIET, recipe })).weights_sha256, changed.weights_sha256);
});

test('what may not change is refused with the alternative, and leaves no trace', async (context) => {
  await project(context);
  const before = await recipeOf('a');
  for (const [set, message] of [
    [['train.batch=3'], /train.batch cannot change.*--set model=a@2/],
    [['eval.max_tokens=3'], /no longer be compared.*rlr eval a/],
    [['train.lr={from: 1, to: 0}'], /schedule or controller/],
    [['train.lr=0.1'], /has finished.*--steps/],
    [['train.steps=1'], /already at step 2/],
    [['train.lrr=1'], /Did you mean "lr"/],
    [['train.steps=5', 'train.patience=2', 'eval.every=0'], /Set eval.every/],
  ])
    await assert.rejects(goOn('a', set), message);
  assert.deepEqual(await recipeOf('a'), before);

  const failing = { onStep: () => assert.fail('a fault') };
  await assert.rejects(goOn('a', ['train.steps=4', 'train.lr=5'], failing), /a fault/);
  assert.deepEqual(await recipeOf('a'), before);
  assert.deepEqual(ratesOf(await goOn('a', ['train.steps=3', 'train.lr=0.1'])), [0.01, 0.01, 0.1]);
});

test('more epochs lengthen a run, and a share of warm-up stays the steps that it was', async (context) => {
  await project(context);
  await start('b', ['train.epochs=0.7', 'train.warmup=0.5']);
  assert.deepEqual(ratesOf(await goOn('b', ['train.epochs=1.2'])), [0.005, 0.01, 0.01, 0.01, 0.01, 0.01]);
  const { train: settings } = await recipeOf('b');
  assert.deepEqual([settings.steps, settings.epochs, settings.warmup], [6, 1.2, 2]);
});

test('patience ends a run as finished, interrupted or not, until it is given more', async (context) => {
  await project(context);
  // At this rate no answer changes, so no step is better than the first.
  const set = ['train.steps=20', 'train.lr=1e-9', 'eval.every=2', 'train.patience=2'];
  const whole = await start('b', set);
  assert.equal(whole.status, 'finished');
  assert.deepEqual(whole.stopped, { reason: 'patience', step: 4, best_step: 0, evaluations: 2 });
  await start('c', set, stopAt(3));
  const resumed = await goOn('c');
  assert.deepEqual([resumed.stopped, resumed.weights_sha256], [whole.stopped, whole.weights_sha256]);
  await assert.rejects(goOn('b', [], { steps: 30 }), /would stop again.*train.patience=4/);
  assert.equal((await goOn('b', ['train.patience=3'])).stopped.step, 6);

  const check = (...more) => dryRun({ ...QUIET, recipe: 'base.yaml', set: [...set, ...more] });
  await assert.rejects(check('dataset.validation=null'), /no validation data.*dataset.validation/);
  await assert.rejects(check('eval.bench=bench.jsonl'), /not evaluated on its validation data/);
  await assert.rejects(check('train.steps=4'), /only 1 evaluations/);
});

test('only the latest checkpoint keeps the optimizer, and an older one goes on only when asked', async (context) => {
  await project(context);
  const set = ['train.steps=5', 'train.keep_checkpoints=3'];
  const whole = await start('whole', [...set, 'train.keep_optimizers=2']);
  assert.deepEqual(withOptimizer('whole'), ['4', '5']);
  await start('b', set, stopAt(3));
  assert.deepEqual([stepsIn('runs/b'), withOptimizer('b')], [['1', '2', '3'], ['3']]);
  writeFileSync('runs/b/step-000003/model.safetensors', '');
  await assert.rejects(goOn('b'), /step-000003 to go on from step 2 with --fresh-optimizer/);
  rmSync('runs/b/step-000003', { recursive: true });
  await assert.rejects(goOn('b'), /Only the latest checkpoint keeps it.*--fresh-optimizer/);
  const fresh = await goOn('b', [], { freshOptimizer: true });
  assert.notEqual(fresh.weights_sha256, whole.weights_sha256);
  assert.equal((await train({ ...QUIET, recipe: await recipeOf('b') })).weights_sha256, fresh.weights_sha256);
});

test('the callback is awaited at each step, and its error loses no step', async (context) => {
  await project(context);
  const seen = [];
  async function onStep({ step, total_steps: total, metrics, evals }) {
    await new Promise(setImmediate);
    seen.push([step, total, metrics.lr, evals.length]);
    if (step === 3) throw new Error('mine');
  }
  const recipe = { extends: 'base.yaml', train: { steps: 4, checkpoint_every: 0 }, eval: { every: 2 } };
  await assert.rejects(train({ ...QUIET, recipe, onStep }), /mine/);
  assert.deepEqual(stepsIn('runs/recipe-1'), ['3']);
  const { weights_sha256: weights } = await goOn('recipe-1', [], { onStep });
  assert.deepEqual(
    seen,
    [1, 2, 3, 4].map((step) => [step, 4, 0.01, 1 - (step % 2)]),
  );
  assert.equal(weights, (await goOn('a', [], { steps: 4 })).weights_sha256);

  await assert.rejects(train({ recipe: { ...recipe, rewards: [() => 1] } }), /entry 0 of a list.*by its file/);
  await assert.rejects(train({ recipe: { ...recipe, train: { lr: NaN } } }), /"lr" is not plain data/);
  await assert.rejects(train({ recipe: { ...recipe, trian: {} } }), /recipe object: unknown key "trian"/);
});

test("what a Python reward gives to log_metric is a step's metric", needsPython(), async (context) => {
  await project(context);
  const code = 'def mine(completions, log_metric, **_):\n    log_metric("size", len(completions))\n';
  writeFileSync('mine.py', `${code}    return list(range(len(completions)))\n`);
  const seen = [];
  const onStep = ({ metrics }) => seen.push(metrics['mine/size']);
  await trainAdapter({ set: ['rewards=[{type: python, source: "mine.py:mine"}]'], onStep });
  assert.deepEqual([seen, (await show({ run: 'b' })).steps[0].metrics['mine/size']], [[4], 4]);
});
