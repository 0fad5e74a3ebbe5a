// What needs no Slurm. scripts/slurm-test.js runs sweeps on a real one.
import assert from 'node:assert/strict';
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { test } from 'node:test';
import { importStores, runs, sweep } from '../../../dist/index.js';
import { judgeEnding } from '../../../dist/sweep/slurm/collect.js';
import { readNews, readOrder, readTickets } from '../../../dist/sweep/slurm/files.js';
import { runTask } from '../../../dist/sweep/slurm/task.js';
import { tryLock } from '../../../dist/util/lock.js';
import { publishSharedFolder } from '../../../dist/util/publish.js';
import { TINY, workspace } from '../../support/cli.js';
import { scratch } from '../../support/scratch.js';

const space = workspace(TINY);
process.env.RLR_CACHE = space.environment.RLR_CACHE;
const QUICK = [
  'stages.base.train.steps=3',
  'train.steps=4',
  'train.checkpoint_every=2',
  'eval.samples=1',
  'eval.limit=2',
  'rewards=[random]',
];
const tiny = { recipes: [join(space.folder, 'tiny.yaml')], set: QUICK, on: 'slurm', detach: true };

// Stand-ins that note their arguments, and print what the test has put in a file.
const bin = scratch({ 'squeue.out': '', 'sbatch.out': '7\n', 'scontrol.out': 'ClusterName  = one\n' });
for (const program of ['squeue', 'sbatch', 'scontrol'])
  writeFileSync(join(bin, program), '#!/bin/sh\nprintf "%s\\0" "$@" >"$0.args"; exec /bin/cat "$0.out"', {
    mode: 0o755,
  });
Object.assign(process.env, { PATH: bin, SLURM_ARRAY_JOB_ID: '7', SLURM_ARRAY_TASK_ID: '0' });
const argumentsOf = (program) =>
  readFileSync(join(bin, `${program}.args`), 'utf8')
    .split('\0')
    .slice(0, -1);
const showAs = ({ array }, state) => writeFileSync(join(bin, 'squeue.out'), `7_0|0|${state}|${array}|None\n`);

async function submit(options = {}) {
  const store = options.store ?? join(scratch(), 'runs');
  await sweep({ ...tiny, store, ...options });
  return { store, ticket: [...readTickets(store).values()].at(-1) };
}

function startTask({ folder }, { warned = new AbortController().signal, onStep = () => {} } = {}) {
  const log = {
    info() {},
    warn() {},
    start: (label) => ({ update: (done) => label === 'rl' && onStep(done), finish() {} }),
  };
  return runTask(folder, readOrder(folder), { terminated: new AbortController().signal, warned }, log);
}

test('options that cannot work are refused, and a dry run submits nothing', async () => {
  const refuses = (options, pattern) => assert.rejects(sweep({ ...tiny, store: space.store, ...options }), pattern);
  await refuses({ on: 'local' }, /--detach goes with --on slurm/);
  await refuses({ cancel: true }, /does not go with --detach/);
  for (const option of ['-p gpu', '--partition gpu', 'script.sh'])
    await refuses({ sbatch: [option] }, /one long option/);
  await refuses({ sbatch: ['--array=1-9'] }, /give --jobs/);
  await refuses({ sbatch: ['--cluster=two'] }, /SLURM_CLUSTERS/);
  const plan = await sweep({ ...tiny, store: space.store, device: 'gpu', sbatch: ['--gpus=1'], dryRun: true });
  assert.equal(plan.sbatch.at(-1), '--gpus=1');
  assert.ok(!existsSync(space.store) && !existsSync(join(bin, 'sbatch.args')));
  await refuses({ shared: join(tiny.recipes[0], 'jobs') }, /Could not write .*tiny.yaml.jobs/);
});

test('a run that Slurm holds is not submitted twice, run locally or mixed with another recipe', async () => {
  const { store, ticket } = await submit({ jobs: 2, sbatch: ['--comment=$(a) b'] });
  assert.deepEqual(
    argumentsOf('sbatch').filter((text) => /^--(array|comment)/.test(text)),
    ['--comment=$(a) b', '--array=0-0%2'],
  );
  showAs(ticket, 'COMPLETING');
  const [{ action, status }] = (await sweep({ ...tiny, store })).runs;
  assert.deepEqual([action, status, readTickets(store).get('tiny-s1')], ['follow', 'running', ticket]);
  await assert.rejects(sweep({ ...tiny, store, on: 'local', detach: false }), /was given to Slurm/);
  await assert.rejects(sweep({ ...tiny, store, seeds: [2], set: [...QUICK, 'train.lr=1'] }), /another recipe/);

  // A controller that does not answer says nothing about the job.
  renameSync(join(bin, 'squeue.out'), join(bin, 'away'));
  await assert.rejects(sweep({ ...tiny, store }), /squeue failed/);
  assert.deepEqual(readTickets(store).get('tiny-s1'), ticket);
  writeFileSync(join(bin, 'squeue.out'), '');

  // Nor does the queue of another cluster.
  writeFileSync(join(bin, 'scontrol.out'), 'ClusterName  = two\n');
  await assert.rejects(sweep({ ...tiny, store }), /is on the cluster one/);
  assert.ok(existsSync(ticket.folder));

  writeFileSync(join(store, '.slurm', 'tiny-s1.ticket'), JSON.stringify({ ...ticket, folder: store }));
  assert.throws(() => readTickets(store), /tiny-s1.ticket is damaged/);
});

test("a job's folder is a whole store at each step, with no log, and the next job starts from what was imported", async () => {
  const { store, ticket } = await submit();
  const [own, lost] = [join(ticket.folder, 'store'), join(scratch(), 'lost')];
  await startTask(ticket, { onStep: (step) => step === 3 && cpSync(own, lost, { recursive: true }) });
  assert.deepEqual(readdirSync(lost), ['rlr.db', 'tiny-s1']);
  showAs(ticket, 'COMPLETED');
  assert.equal((await sweep({ ...tiny, store })).runs[0].status, 'finished');
  assert.deepEqual([readTickets(store).size, existsSync(ticket.folder)], [0, false]);

  const other = join(scratch(), 'runs');
  assert.equal((await importStores({ store: other, sources: [lost] })).runs[0].step, 2);
  const steps = [];
  await startTask((await submit({ store: other })).ticket, { onStep: (step) => steps.push(step) });
  await sweep({ ...tiny, store: other });
  assert.deepEqual([steps, await runs({ store: other })], [[3, 4], await runs({ store })]);

  // A part may name a run of the store, which a job cannot open.
  const taught = await submit({
    store,
    name: 'taught',
    set: [
      ...QUICK,
      'rewards=[random, {type: judge, model: tiny-s1, template: "{question}{response}", fence: false, max_tokens: 2, unreadable: 0}]',
    ],
  });
  assert.deepEqual(await startTask(taught.ticket), { status: 'finished', error: null });
});

test('a job that is warned as it starts takes a step before it requeues itself, unless it is only waiting', async () => {
  const { ticket } = await submit();
  assert.equal((await startTask(ticket, { warned: AbortSignal.abort() })).status, 'interrupted');
  assert.deepEqual(argumentsOf('scontrol'), ['requeue', '7_0']);
  for (let attempt = 0; readNews(ticket.folder).outcome.status !== 'finished'; attempt++) {
    assert.ok(attempt < 9);
    await startTask(ticket, { warned: AbortSignal.abort() });
  }

  const stage = readdirSync(join(process.env.RLR_CACHE, 'stages')).find((name) => name.endsWith('.lock'));
  process.env.RLR_CACHE = scratch();
  const lock = tryLock(join(process.env.RLR_CACHE, 'stages', basename(stage)));
  assert.equal((await startTask((await submit()).ticket, { warned: AbortSignal.abort() })).status, 'interrupted');
  lock.release();
});

test('how a job ended decides whether its run is submitted again', () => {
  const folder = join(scratch(), 'job');
  const judge = (state, { stalls = 0, justJoined = false, outcome, action } = {}) => {
    const ending = { state, outcome: outcome && { status: outcome, error: 'its own' }, imported: action && { action } };
    const verdict = judgeEnding({ folder, stalls }, ending, justJoined);
    return verdict.stalls ?? verdict.error ?? 'left';
  };
  assert.deepEqual([judge('TIMEOUT'), judge('NODE_FAIL', { stalls: 2, action: 'updated' })], [1, 0]);
  assert.match(judge('TIMEOUT', { stalls: 2, action: 'unchanged' }), /^3 jobs in a row .* longer --sbatch=--time/);
  assert.deepEqual(
    [judge('CANCELLED'), judge(undefined), judge('CANCELLED', { justJoined: true })],
    ['left', 'left', 0],
  );
  assert.match(judge('FAILED'), /before it could open its log.*--shared/);
  writeFileSync(`${folder}.log`, '');
  assert.equal(judge('FAILED', { outcome: 'interrupted', action: 'added' }), 0);
  assert.equal(judge(undefined, { outcome: 'failed', justJoined: true }), 'its own');
  assert.match(judge('OUT_OF_MEMORY'), /--mem.*See .*job.log/);
});

test('of two machines that make one cached stage, the first to finish stands', async () => {
  const [cache, name] = [scratch(), 'stage'];
  await publishSharedFolder(join(cache, name), (draft) => {
    writeFileSync(join(draft, 'weights'), 'ours');
    mkdirSync(join(cache, name));
    writeFileSync(join(cache, name, 'weights'), 'theirs');
  });
  assert.deepEqual([readdirSync(cache), readFileSync(join(cache, name, 'weights'), 'utf8')], [[name], 'theirs']);
});
