// A run that is killed, resumed and backfilled, as the real tools then see it. All servers are on loopback.
import assert from 'node:assert/strict';
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { TINY, workspace } from '../support/cli.js';
import { needsPeers, peerPython } from '../support/needs.js';
import { serve } from '../support/server.js';
import { isolate } from './isolate.js';
import { WANDB_KEY, wandbStandIn } from './wandb-stand-in.js';

const NO_TELEMETRY = {
  WANDB_ERROR_REPORTING: 'false',
  MLFLOW_DISABLE_TELEMETRY: 'true',
  DO_NOT_TRACK: 'true',
  MLFLOW_MODEL_CATALOG_URI: '',
};

/** Holds training before step 4 for as long as there is a file named `hold`. */
const HOLD = `import { existsSync } from 'node:fs';
export default { seam: 'reward', create: () => ({ async score(rollouts, { step }) {
  if (step > 3) while (existsSync('hold')) await new Promise((resolve) => setTimeout(resolve, 20));
  return rollouts.map(() => 0);
} }) };
`;
const FILES = {
  ...TINY,
  hold: '',
  'hold.mjs': HOLD,
  'run.yaml': `extends: tiny.yaml
track: [tensorboard, {type: wandb, project: my sums}, {type: mlflow, experiment: sums}]
stages: [{name: base, train: {steps: 60}}]
rewards: [{type: ./hold.mjs, name: "zero"}]
train: {checkpoint_every: 2}
eval: {every: 3, keep_best: false}
`,
};

async function until(what, holds) {
  for (const deadline = Date.now() + 240_000; !(await holds()); await sleep(100))
    assert.ok(Date.now() < deadline, `waited in vain for ${what}`);
}

async function startMlflow(t, cwd) {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address();
  probe.close();
  // Of its stores, this one is the stricter about names, and does not merge points that are sent twice.
  const flags = ['--host', '127.0.0.1', '--port', port, '--workers', 1, '--backend-store-uri', './mlruns'];
  const env = { ...process.env, MLFLOW_SERVER_ENABLE_JOB_EXECUTION: 'false', MLFLOW_ALLOW_FILE_STORE: 'true' };
  const server = spawn(peerPython, ['-m', 'mlflow', 'server', ...flags], { cwd, env, detached: true, stdio: 'ignore' });
  t.after(() => process.kill(-server.pid, 'SIGKILL'));
  const uri = `http://127.0.0.1:${port}`;
  await until('MLflow', () => (assert.equal(server.exitCode, null), fetch(`${uri}/health`).catch(() => false)));
  return uri;
}

/** {name: [[step, value]]} of W&B's lines. */
function curvesIn(history) {
  const curves = {};
  for (const line of history)
    for (const name in line) if (name.includes('/')) (curves[name] ??= []).push([line.step, line[name]]);
  return curves;
}

/** From each metric to the one that it is plotted against. */
function axesIn({ config }) {
  const { m } = JSON.parse(config)._wandb.value;
  return Object.fromEntries(m.map((metric) => [metric[1], [m[metric[5] - 1]?.[1], metric[6]]]));
}

test('the real tools', { ...needsPeers(), timeout: 600_000 }, async (t) => {
  const wandb = wandbStandIn();
  const home = isolate({ ...NO_TELEMETRY, WANDB_BASE_URL: await serve(t, wandb.handler), WANDB_API_KEY: WANDB_KEY });
  const uri = (process.env.MLFLOW_TRACKING_URI = await startMlflow(t, home));
  const space = workspace(FILES);
  async function python(script, args, input) {
    const options = { cwd: home, env: { ...process.env, HOME: home }, maxBuffer: 1 << 26 };
    const running = promisify(execFile)(peerPython, [join(import.meta.dirname, script), ...args], options);
    running.child.stdin.end(JSON.stringify(input));
    return (await running).stdout;
  }
  const readBack = async (...args) => JSON.parse(await python('read_back.py', args));
  const inWandb = () => [...wandb.runs.values()][0];

  // The trackers have step 3 while the run is still alive. Its checkpoint is of step 2.
  const first = space.start('train', 'run.yaml', '--name', 'run', '--group', 'all', '--threads', '1');
  t.after(() => first.kill('SIGKILL'));
  await until('step 3 in W&B', () => {
    assert.equal(first.exitCode, null, first.output.stderr);
    return inWandb()?.summary['train/seconds'] && inWandb().summary.step === 3;
  });
  first.kill('SIGKILL');
  await first.done;
  rmSync(join(space.folder, 'hold'));
  const resumed = await space.run('resume', 'run', '--threads', '1', '--json');
  assert.doesNotMatch(resumed.stderr, /Could not send/);
  const { steps, evals } = JSON.parse(resumed.stdout);
  const expected = {
    'train/reward': steps.map(({ step, metrics }) => [step, metrics.reward]),
    'eval/held.jsonl/accuracy': evals.map(({ step, accuracy }) => [step, accuracy]),
  };
  assert.deepEqual(
    Object.values(expected).map((points) => points.map(([step]) => step)),
    [
      [1, 2, 3, 4, 5, 6],
      [0, 3, 6],
    ],
  );
  assert.equal(inWandb().exitcode, 0);
  const rowsSent = async () => (await space.json('track', 'all')).deliveries.map(({ rows }) => rows);
  assert.deepEqual(await rowsSent(), [60 + 6 + 3, 0, 0]);

  function assertCurves(curves, round = (value) => value) {
    for (const [name, points] of Object.entries(expected))
      assert.deepEqual(
        curves[name],
        points.map(([step, value]) => [step, round(value)]),
        name,
      );
    for (const name of [...Object.keys(steps[0].metrics), 'seconds']) assert.ok(curves[`train/${name}`], name);
    assert.equal(curves['train/seconds'].length, 6);
    assert.equal(curves['stage-base/loss'].length, 60);
  }

  await t.test("TensorBoard's reader finds each point once, and the recipe", async () => {
    const folder = join(space.folder, 'tensorboard/run');
    assert.equal(readdirSync(folder).length, 1);
    const { curves, texts } = await readBack('tensorboard', folder);
    assertCurves(curves, Math.fround);
    assert.match(texts.recipe, /^ {6}source: sums\.jsonl$/m);
  });

  await t.test("MLflow's client finds one run, with each point once", async () => {
    const [run, ...others] = await readBack('mlflow', 'sums');
    const withSlashes = ([name, points]) => [name.replace(/(?<=^train\/.*)\./g, '/'), points];
    assertCurves(Object.fromEntries(Object.entries(run.curves).map(withSlashes)));
    assert.deepEqual([others, run.name, run.status, run.tags['rlr.group']], [[], 'run', 'FINISHED', 'all']);
    assert.deepEqual([run.params['train.lr'], run.params['stages.base.train.steps']], ['0.001', '60']);
  });

  await t.test('MLflow takes a lengthened run, and a deleted one again', async () => {
    const call = async (path, body) => {
      const init = body && {
        method: 'POST',
        headers: { 'content-type': 'application/json' },
        body: JSON.stringify(body),
      };
      return (await fetch(`${uri}/api/2.0/mlflow/${path}`, init)).json();
    };
    assert.doesNotMatch((await space.run('resume', 'run', '--steps', '7', '--threads', '1')).stderr, /Could not send/);
    const backfill = async () => (await space.json('track', 'run', '--to', 'mlflow')).deliveries[0];
    const { address, rows } = await backfill();
    const run_id = address.split('/').at(-1);
    const { tags } = (await call(`runs/get?run_id=${run_id}`)).run.data;
    assert.deepEqual([rows, tags.find(({ key }) => key === 'now.train.steps').value], [0, '7']);
    await call('runs/delete', { run_id });
    assert.equal((await backfill()).rows, 60 + 7 + 4);
  });

  await t.test("W&B's client sends the same rows as rlr does, and can go on with rlr's run", async () => {
    const ours = structuredClone(inWandb());
    assert.equal(wandb.runs.size, 1);
    assertCurves(curvesIn(ours.history.slice(0, 69)));
    const plain = (line) => Object.fromEntries(Object.entries(line).filter(([name]) => !name.startsWith('_')));
    const configIn = (run) => plain(JSON.parse(run.config));
    const config = Object.fromEntries(Object.entries(configIn(ours)).map(([key, { value }]) => [key, value]));
    const [init, rows] = [{ project: 'my sums', name: 'run', group: 'all', config }, ours.history.map(plain)];
    const ourRequests = wandb.requests.splice(0);
    await python(
      'wandb_client.py',
      [],
      [
        { init: { ...init, id: 'theirs' }, rows },
        { init: { ...init, id: ours.name }, rows: [{ step: 8 }] },
      ],
    );

    const theirs = wandb.runs.get('me/my sums/theirs');
    const comparable = (run) => ({
      labels: [run.displayName, run.groupName, run.exitcode],
      history: run.history.map((line) => [Object.keys(line).sort(), line._step, plain(line)]),
      summary: plain(run.summary),
      config: configIn(run),
      axes: axesIn(run),
    });
    assert.deepEqual(comparable(ours), comparable(theirs));
    assert.deepEqual(
      inWandb().history.map(({ _step }) => _step),
      [...Array(rows.length + 1).keys()],
    );

    // The stand-in has no schema. So each word of rlr's queries, with its type or its value, must be in the client's.
    const wordsOf = ({ body }) => body.query?.replace(/\s*:\s*/g, ':').match(/[$\w]+(:[$\w[\]!]+)?/g) ?? [];
    const known = new Set(wandb.requests.flatMap(wordsOf));
    assert.deepEqual(
      ourRequests.flatMap(wordsOf).filter((word) => !known.has(word)),
      [],
    );
  });

  await t.test('the key is in no file of the store or of TensorBoard', () => {
    const files = readdirSync(space.folder, { recursive: true, withFileTypes: true }).filter((one) => one.isFile());
    assert.ok(files.some(({ name }) => name === 'rlr.db'));
    for (const { parentPath, name } of files)
      assert.ok(!readFileSync(join(parentPath, name)).includes(WANDB_KEY), name);
  });
});
