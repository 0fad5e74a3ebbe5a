// What becomes of a finished run when `resume --steps` does not reach its end.
import assert from 'node:assert/strict';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { removeRuns, resume, show, train } from '../../dist/index.js';
import { atStep, interruptAt, project, QUIET, stepsIn, trainAdapter } from './project.js';

const fail = () => assert.fail('a fault');
const lengthen = (steps, options) => resume({ ...QUIET, run: 'a', steps, ...options });
const resultOf = ({ weights_sha256, steps, evals }) => [weights_sha256, steps.map(({ metrics }) => metrics), evals];

test('a failure leaves the run as it was, and the next try goes on from what was saved', async (context) => {
  await project(context);
  const before = await show({ run: 'a' });
  const whole = await train({ ...QUIET, recipe: 'base.yaml', name: 'whole', set: ['train.steps=7'] });

  const file = 'runs/a/step-000002/optimizer.safetensors';
  const bytes = readFileSync(file);
  writeFileSync(file, '');
  await assert.rejects(lengthen(7), /optimizer/);
  assert.deepEqual(await show({ run: 'a' }), before);
  writeFileSync(file, bytes);

  await assert.rejects(lengthen(7, atStep(5, fail)), /a fault/);
  assert.deepEqual(await show({ run: 'a' }), before);
  assert.deepEqual(stepsIn('runs/a'), ['2', '5.aside']);
  cpSync('runs', 'copy', { recursive: true });
  cpSync('runs', 'removed', { recursive: true });

  assert.deepEqual(resultOf(await lengthen(7, atStep(5, fail))), resultOf(whole));
  assert.deepEqual(stepsIn('runs/a'), ['7']);
  // Steps past the new end are of no use.
  const shorter = await lengthen(4, { store: 'copy' });
  assert.deepEqual(resultOf(shorter)[1], resultOf(whole)[1].slice(0, 4));
  assert.deepEqual(stepsIn('copy/a'), ['4']);
  assert.deepEqual((await removeRuns({ runs: ['a'], store: 'removed' })).left, []);
});

test('an interrupted lengthening can be resumed, or given up', async (context) => {
  await project(context);
  const before = await show({ run: 'a' });
  assert.equal((await lengthen(6, interruptAt(4))).status, 'interrupted');
  assert.deepEqual(stepsIn('runs/a'), ['2', '4']);
  cpSync('runs', 'copy', { recursive: true });
  assert.equal((await lengthen(undefined, { store: 'copy' })).steps.length, 6);
  assert.deepEqual(stepsIn('copy/a'), ['6']);

  await trainAdapter({ set: ['model=./runs/a/step-000004'] });
  await assert.rejects(lengthen(2), /"b" reads a later checkpoint/);
  await removeRuns({ runs: ['b'] });
  await lengthen(2);
  assert.deepEqual(await show({ run: 'a' }), before);
});

test('one that is interrupted before its first step leaves the run finished', async (context) => {
  await project(context);
  const [before, stopper] = [await show({ run: 'a' }), new AbortController()];
  await assert.rejects(lengthen(6, { signal: stopper.signal, onStart: () => stopper.abort() }), /nterrupted/);
  assert.deepEqual(await show({ run: 'a' }), before);
});
