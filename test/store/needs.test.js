// Nothing deletes what another run stands on.
import assert from 'node:assert/strict';
import { cpSync, mkdirSync, readdirSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { basename, join } from 'node:path';
import { test } from 'node:test';
import { exportModel, importStores, removeRuns, resume, train } from '../../dist/index.js';
import { loadRecipe } from '../../dist/recipe/load.js';
import { whileStarting } from '../../dist/store/needs.js';
import { readTickets, writeTicket } from '../../dist/sweep/slurm/files.js';
import { scratch } from '../support/scratch.js';
import { interruptAt, project, QUIET, stepsIn, trainAdapter } from './project.js';

const lengthen = (steps, run = 'a', options = {}) => resume({ ...QUIET, run, steps, ...options });
const refusal = /the run "b".* reads files of "a"/;

test('pruning and rm keep a base, however its path is spelt, until its run is removed', async (context) => {
  await project(context);
  symlinkSync('runs/a/step-000002', 'link');
  symlinkSync('runs', 'store');
  mkdirSync('links');
  for (const name of readdirSync('link')) symlinkSync(`../link/${name}`, `links/${name}`);
  for (const model of ['./link', './links', 'store/a/../a/step-000002/']) {
    await trainAdapter({ set: [`model=${model}`] });
    await assert.rejects(removeRuns({ runs: ['a'] }), refusal);
    await assert.rejects(removeRuns({ runs: ['a'], store: 'store' }), refusal);
    await removeRuns({ runs: ['b'] });
  }
  await trainAdapter({ set: ['model=./link'] });
  await lengthen(4);
  assert.deepEqual(stepsIn('runs/a'), ['2', '4']);
  await exportModel({ ...QUIET, subject: 'b', out: 'out' });
  await removeRuns({ runs: ['b'] });
  await lengthen(5);
  assert.deepEqual(stepsIn('runs/a'), ['5']);
});

test('a run that goes on from an adapter needs that adapter’s base too', async (context) => {
  await project(context);
  await trainAdapter({ name: 'first' });
  await trainAdapter({ set: ['model=./runs/first/step-000001'] });
  await removeRuns({ runs: ['first'], force: true });
  await assert.rejects(removeRuns({ runs: ['a'] }), refusal);
});

test('a checkpoint of an earlier stage outlasts that stage while a run stands on it', async (context) => {
  const top = await project(context);
  process.env.RLR_CACHE = join(top, 'cache');
  const stage =
    'stages=[{name: s, type: sft, model: ./runs/a/step-000002, dataset: data.jsonl, train: {steps: 2, batch: 2}}]';
  const set = [stage, 'model=s', 'dataset=data.jsonl', 'eval.bench=[]'];
  await trainAdapter({ name: 'staged', set, ...interruptAt(1) });
  const folder = join('runs/staged/stages', readdirSync('runs/staged/stages')[0]);
  await trainAdapter({ set: [`model=./${folder}/step-000001`] });
  assert.equal((await lengthen(undefined, 'staged')).status, 'finished');
  assert.ok(stepsIn(folder).includes('1'));
});

test('a judge that is named as a run stays at the step that it had', async (context) => {
  await project(context);
  await train({ ...QUIET, recipe: 'base.yaml', name: 'other', set: ['seed=5'] });
  const judged = (model) => ['model=./runs/other/step-000002', `rewards=[{type: ./reward.mjs, judge: ${model}}]`];
  const whole = await trainAdapter({ name: 'whole', set: [...judged('a@2'), 'train.steps=2'] });
  await assert.rejects(removeRuns({ runs: ['a'] }), /"whole" reads files of "a"/);
  await removeRuns({ runs: ['whole'] });
  await trainAdapter({ set: judged('a') });
  await lengthen(4);
  assert.deepEqual(stepsIn('runs/a'), ['2', '4']);
  assert.equal((await lengthen(2, 'b')).weights_sha256, whole.weights_sha256);
});

test('a run of another store keeps its base, also after a move, but not in a copy of the base', async (context) => {
  await project(context);
  await trainAdapter({ store: '../other' });
  await lengthen(3);
  assert.deepEqual(stepsIn('runs/a'), ['2', '3']);
  cpSync('runs', 'copy', { recursive: true });
  assert.deepEqual(await removeRuns({ runs: ['a'], store: 'copy' }), { removed: ['a'], left: [] });
  const whole = scratch();
  for (const name of [basename(process.cwd()), 'other'])
    cpSync(join('..', name), join(whole, name), { recursive: true });
  await assert.rejects(removeRuns({ runs: ['a'], store: join(whole, basename(process.cwd()), 'runs') }), refusal);
  renameSync('../other', '../moved');
  await assert.rejects(removeRuns({ runs: ['a'] }), /"b" last seen in .*other reads/);
  await removeRuns({ runs: ['b'], store: '../moved' });
  assert.deepEqual(await removeRuns({ runs: ['a'] }), { removed: ['a'], left: [] });
});

test('a run that is starting keeps its base', async (context) => {
  await project(context);
  const { recipe } = await loadRecipe({ recipe: 'adapter.yaml' });
  await whileStarting({}, [recipe], () => assert.rejects(removeRuns({ runs: ['a'] }), /a run that is starting/));
  await removeRuns({ runs: ['a'] });
});

test('a copy of a store has its own Slurm jobs’ folders, which a sweep deletes', () => {
  const top = scratch();
  const folderIn = (store) => join(top, store, '.slurm/array/0');
  writeTicket(join(top, 'runs'), { run: 'a', array: 'array', index: 0, folder: folderIn('runs') });
  cpSync(join(top, 'runs'), join(top, 'copy'), { recursive: true });
  assert.equal(readTickets(join(top, 'copy')).get('a').folder, folderIn('copy'));
});

test('an import prunes no base, and an imported run stands on the imported base', async (context) => {
  const top = await project(context);
  await importStores({ ...QUIET, sources: ['runs'], store: 'second' });
  await trainAdapter({ store: 'second', set: ['model=./second/a/step-000002'] });
  await lengthen(3);
  await importStores({ ...QUIET, sources: ['runs'], store: 'second' });
  assert.deepEqual(stepsIn('second/a'), ['2', '3']);

  const store = join(top, 'third');
  await importStores({ ...QUIET, sources: ['second'], store });
  rmSync('second', { recursive: true });
  assert.equal((await lengthen(2, 'b', { store })).status, 'finished');
});
