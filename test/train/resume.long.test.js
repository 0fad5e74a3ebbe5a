// A run that is stopped, in any way and at any moment, must end exactly as one that was left alone.
// scripts/kill-test.js and scripts/full-disk-test.js try many more moments.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { appendFileSync, cpSync, readFileSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { test } from 'node:test';
import { compare, resume, runs, show, train } from '../../dist/index.js';
import {
  checkpointsIn,
  crashSpace,
  debrisOf,
  FILES,
  FROM_HUB,
  recordOf,
  RESUME,
  serveHub,
  TRAIN,
} from '../support/crash.js';
import { needsReadOnly, runReadOnly, runThrough } from '../store/read-only.js';

/** The library's options for a workspace. With `stopAt`, it interrupts after that step of `stage`. */
function inProcess({ folder, store }, stopAt, stage = 'rl') {
  process.env.RLR_CACHE = join(folder, 'cache');
  const [stopper, warnings] = [new AbortController(), []];
  const start = (name) => ({ update: (step) => name === stage && step === stopAt && stopper.abort(), finish() {} });
  const reporter = { info() {}, warn: (message) => warnings.push(message), start };
  const naming = { recipe: join(folder, 'run.yaml'), name: 'run', run: 'run' };
  return { ...naming, store, threads: 1, reporter, warnings, signal: stopper.signal };
}

async function stoppedAt(step, stage) {
  const space = crashSpace();
  assert.equal((await train(inProcess(space, step, stage))).status, 'interrupted');
  return space;
}

const control = crashSpace();
const summary = await train(inProcess(control));
const undisturbed = await recordOf(control);
const statusOf = async (space) => (await runs({ store: space.store })).runs[0]?.status;
const stepOf = (folder) => Number(basename(folder).slice('step-'.length));

async function assertEndsWell(space) {
  await resume(inProcess(space));
  assert.deepEqual(await recordOf(space), undisturbed);
}

test('the undisturbed run trains and evaluates on schedule', () => {
  assert.deepEqual(
    summary.evals.map(({ step }) => step),
    [0, 3, 6, 9, 12],
  );
  assert.deepEqual([undisturbed.steps.length, undisturbed.rollouts.length], [30 + 12, 12 * 8]);
  assert.ok(summary.steps.every(({ metrics }) => metrics.grad_norm > 0 && metrics.kl > 0 && metrics.logprob_gap === 0));
});

/** A run whose best step is neither its first nor one with a checkpoint due. Which seed gives one depends on rounding. */
async function bestBetweenCheckpoints() {
  const set = ['train.checkpoint_every=5', 'train.keep_checkpoints=1', 'eval.every=1', 'rewards=[math]'];
  // A weak start, which some step can beat.
  set.push('stages.base.train.steps=12');
  for (let seed = 2; seed < 12; seed++) {
    const space = crashSpace();
    const { evals, best_checkpoint: folder } = await train({ ...inProcess(space), set: [...set, `seed=${seed}`] });
    const best = evals.reduce((a, b) => (b.accuracy > a.accuracy ? b : a));
    if (![0, 1, 5, 10, 12].includes(best.step)) return { space, folder, best };
  }
  assert.fail('no seed has a best step that shows anything');
}

test('the last checkpoints are kept, and so is the best on validation although none was due at its step', async () => {
  const { space, folder, best } = await bestBetweenCheckpoints();
  assert.deepEqual([stepOf(folder), checkpointsIn(space).map(stepOf)], [best.step, [best.step, 12]]);

  // This evaluates the first and the last step under other settings, which must not cost the run its best.
  await compare({ ...inProcess(space), recipe: undefined, subjects: ['run@0', 'run'], samples: 2 });
  const longer = await resume({ ...inProcess(space), steps: 13 });
  assert.deepEqual([longer.best_checkpoint, checkpointsIn(space).map(stepOf)], [folder, [best.step, 13]]);

  const without = ['train.checkpoint_every=5', 'eval.keep_best=false', 'train.lr=0.05'];
  await train({ ...inProcess(space), name: 'plain', set: without });
  assert.deepEqual(checkpointsIn(space, 'plain').map(stepOf), [10, 12]);
});

test('SIGKILL in a download, an earlier stage, a checkpoint, a transaction and an evaluation loses nothing', async (t) => {
  const space = crashSpace(await serveHub(t));
  const start = [...TRAIN, ...FROM_HUB];
  const blows = [
    ['download 2', start, undefined, 'download'],
    ['stage 20', start, 'interrupted', 'stage'],
    ['checkpoint 150', RESUME, 'interrupted', 'checkpoint'],
    ['evaluation 50', RESUME, 'interrupted', 'evaluation'],
    ['database 70', RESUME, 'interrupted'],
  ];
  for (const [blow, args, status, debris] of blows) {
    const { signal, stderr } = await space.strike(`${blow} SIGKILL`, ...args).done;
    assert.deepEqual([signal, await statusOf(space)], ['SIGKILL', status], stderr);
    if (debris) assert.ok((await debrisOf(space)).includes(debris), blow);
  }
  await space.json(...RESUME);
  assert.deepEqual(await recordOf(space), undisturbed);
  assert.deepEqual(checkpointsIn(space), checkpointsIn(control));
});

test('a kill while a run is being put on record leaves its name free', async () => {
  const space = crashSpace();
  cpSync(join(control.store, 'run/lock'), join(space.store, 'run/lock'));
  assert.equal((await train(inProcess(space, 1, 'base'))).run, 'run');
});

test('Ctrl-C and a closed terminal drop a step that is sampling, SIGTERM finishes one that is updating, and all save', async () => {
  const space = crashSpace();
  const blows = [
    ['sampling 3 SIGINT', TRAIN, 2],
    ['update 5 SIGTERM', RESUME, 5],
    ['sampling 3 SIGHUP', RESUME, 7],
  ];
  for (const [blow, args, saved] of blows) {
    const { code, stdout, stderr } = await space.strike(blow, ...args, '--json').done;
    assert.deepEqual(
      [code, JSON.parse(stdout).status, stepOf(checkpointsIn(space).at(-1))],
      [130, 'interrupted', saved],
    );
    assert.match(stderr, /rlr resume run/);
  }
  await assertEndsWell(space);
});

test('a live run shows as running and can be neither resumed nor removed; if a part then fails, it saves', async () => {
  const space = crashSpace();
  writeFileSync(join(space.folder, 'fail-7'), '');
  const child = space.strike('sampling 2 SIGSTOP', ...TRAIN);
  try {
    while (!child.output.stderr.includes('struck')) await once(child.stderr, 'data');
    assert.equal(await statusOf(space), 'running');
    for (const { code, stderr } of await Promise.all([space.run(...RESUME), space.run('rm', 'run')]))
      assert.deepEqual([code, /still running/.test(stderr)], [2, true]);
  } finally {
    child.kill('SIGCONT');
  }
  assert.deepEqual(
    [(await child.done).code, await statusOf(space), checkpointsIn(space).at(-1)],
    [1, 'failed', 'step-000006'],
  );
  await assertEndsWell(space);
});

test('changed data and changed code are refused, until --force', async () => {
  const space = await stoppedAt(9);
  appendFileSync(join(space.folder, 'sums.jsonl'), '{"prompt": "9+9?", "answer": "0"}\n');
  appendFileSync(join(space.folder, 'counter.mjs'), '\n// A comment.');
  const { code, stderr } = await space.run(...RESUME);
  assert.equal(code, 2);
  assert.match(stderr, /changed since "run" began: the data in .*sums\.jsonl, .*counter\.mjs.*--force/);
  writeFileSync(join(space.folder, 'sums.jsonl'), FILES['sums.jsonl']);
  await assert.rejects(resume(inProcess(space)), /began: \S*counter\.mjs/);
  await space.json(...RESUME, '--force');
  assert.deepEqual(await recordOf(space), undisturbed);
});

test('an earlier stage that is forced on over new data starts over, and so enters the cache pure', async () => {
  const [forced, fresh] = [await stoppedAt(20, 'base'), crashSpace()];
  for (const { folder } of [forced, fresh])
    appendFileSync(join(folder, 'sums.jsonl'), '{"prompt": "9+9?", "answer": "0"}\n');
  const { weights_sha256: weights } = await resume({ ...inProcess(forced, 1), force: true });
  assert.equal(weights, (await train(inProcess(fresh, 1))).weights_sha256);
});

test('a finished run is extended to what a longer one gives, and a falling rate is said to jump', async () => {
  const space = crashSpace();
  const constant = (name, steps) =>
    train({ ...inProcess(space), name, set: ['train.schedule=constant', `train.steps=${steps}`] });
  await constant('run', 3);
  await constant('long', 6);
  assert.equal((await resume(inProcess(space))).steps.length, 3);
  await space.json(...RESUME, '--steps', '6');
  const [extended, long] = [await recordOf(space), await recordOf(space, 'long')];
  assert.deepEqual({ ...extended, steps: extended.steps.filter(({ stage }) => stage === 'rl') }, long);
  assert.equal((await show({ store: space.store, run: 'run' })).total_steps, 6);
  await assert.rejects(resume({ ...inProcess(space), steps: 2 }), /cannot shorten.*give --steps 8/);
  for (const name of checkpointsIn(space)) rmSync(join(space.store, 'run', name), { recursive: true });
  await assert.rejects(resume({ ...inProcess(space), steps: 9 }), /are gone/);

  const options = inProcess(space);
  await train({ ...options, name: 'falling', set: ['train.schedule=linear', 'train.steps=2'] });
  const { steps } = await resume({ ...options, run: 'falling', steps: 8 });
  assert.deepEqual(
    steps.slice(0, 3).map(({ metrics }) => metrics.lr),
    [0.01, 0.005, 0.0075],
  );
  assert.match(options.warnings.join(), /from 0.0050 at step 2 to 0.0075/);
});

test('each damaged file of a checkpoint is named, with the way back to the one before', async () => {
  const space = await stoppedAt(10);
  const latest = join(space.store, 'run/step-000010');
  const halve = (file) => truncateSync(file, readFileSync(file).length >> 1);
  const flip = (file) => writeFileSync(file, readFileSync(file).fill(1, 9000, 9004));
  const damages = [
    ...['model.safetensors', 'optimizer.safetensors', 'rlr-state.json'].flatMap((name) => [
      [name, halve],
      [name, rmSync],
    ]),
    ['model.safetensors', flip],
  ];
  for (const [name, damage] of damages) {
    const whole = readFileSync(join(latest, name));
    damage(join(latest, name));
    await assert.rejects(resume(inProcess(space)), {
      name: 'UserError',
      message: /step-000010.*(elete|are whole.* move) .*(step [89]|the one before)/,
    });
    writeFileSync(join(latest, name), whole);
  }
  halve(join(latest, 'model.safetensors'));
  const { code, stderr } = await space.run(...RESUME);
  assert.equal(code, 2);
  assert.match(stderr, /step-000010.model\.safetensors: not a whole safetensors file/);
  rmSync(latest, { recursive: true });
  await assert.rejects(resume(inProcess(space)), /Only the latest checkpoint keeps it.*--fresh-optimizer/);
  for (const name of checkpointsIn(space)) rmSync(join(space.store, 'run', name), { recursive: true });
  await assertEndsWell(space);
});

test('a write that the disk refuses names its file, and the last checkpoint outlives it', async () => {
  const space = await stoppedAt(4);
  // No file may grow past 64 KiB, which the database's log soon does.
  const { status, stderr } = runThrough(['sh', '-c', 'ulimit -f 128; exec "$@"', 'sh'], space, ...RESUME);
  assert.equal(status, 1);
  assert.match(stderr, /step 4 is safe.*rlr resume run\nerror: Could not write .*rlr\.db: the disk is full/);
  assert.equal(checkpointsIn(space).at(-1), 'step-000004');
  await assertEndsWell(space);
});

test('a read-only store, run folder or cache is named, and nothing is lost', needsReadOnly(), async () => {
  const space = await stoppedAt(4);
  rmSync(join(space.folder, 'cache/stages'), { recursive: true });
  const cases = [
    ['runs', /rlr\.db|runs.run/],
    ['runs/run', /runs.run/],
    ['cache', /cache.stages/],
  ];
  for (const [folder, named] of cases) {
    const { status, stderr } = runReadOnly(space, join(space.folder, folder), ...RESUME);
    assert.equal(status, 1, stderr);
    assert.match(stderr, new RegExp(`error: Could not write \\S*(${named.source})\\S*: it is read-only`));
  }
  await assertEndsWell(space);
});
