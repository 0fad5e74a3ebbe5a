import assert from 'node:assert/strict';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { dropStepsAfter } from '../../src/store/steps.js';
import { describeRun, idOf, RowReader } from '../../src/track/rows.js';
import { Sender } from '../../src/track/sender.js';
import { openTensorboard } from '../../src/track/tensorboard.js';
import { track } from '../../src/track/track.js';
import { wandbLogin } from '../../src/track/wandb-login.js';
import { serve, skipPauses } from '../support/server.js';
import { isolate } from './isolate.js';
import { storedRun } from './stored-run.js';
import { WANDB_KEY, wandbStandIn } from './wandb-stand-in.js';

const places = (rows) => rows.map(({ series, step }) => `${series} ${step}`);

async function withWandb(t, wrap = (handler) => handler) {
  const wandb = wandbStandIn();
  isolate({ WANDB_BASE_URL: await serve(t, wrap(wandb.handler)), WANDB_API_KEY: WANDB_KEY });
  const stored = await storedRun(t);
  const send = async () => (await track({ ...stored.options, to: ['wandb'] })).deliveries[0];
  const curve = (name, id = idOf(stored.run)) =>
    wandb.runs.get(`me/rlr/${id}`).history.flatMap((line) => (name in line ? [[line.step, line[name]]] : []));
  return { ...stored, wandb, send, curve };
}

test('rows come in the order of training, once each, with only the figures that exist', async (t) => {
  const { store, run, step, evaluate } = await storedRun(t);
  const reader = new RowReader(store, run);
  step('base', 1);
  evaluate(0, { accuracy: NaN, reward: 0.25, rewards: { short: { mean: 0.5 } } });
  step('rl', 1, { loss: 2 }, 2);
  const rows = reader.read();
  assert.deepEqual(places(rows), ['stage-base 1', 'eval/held.jsonl 0', 'train 1']);
  assert.deepEqual(
    rows.map(({ time }) => time - Date.parse(run.createdAt)),
    [500, 500, 2500],
  );
  assert.deepEqual(Object.fromEntries(rows[1].values), {
    'eval/held.jsonl/reward': 0.25,
    'eval/held.jsonl/rewards/short': 0.5,
    'eval/held.jsonl/problems': 32,
  });
  step('rl', 2);
  assert.deepEqual(places(reader.read()), ['train 2']);
  assert.deepEqual(reader.read(), []);

  dropStepsAfter(store, run, 'rl', 1);
  step('rl', 2, { loss: 1 }, 0.75);
  assert.equal(reader.read(), undefined);
});

test('an evaluation under other settings has a curve of its own', async (t) => {
  const { store, run, evaluate } = await storedRun(t);
  [0, 2].forEach((step) => evaluate(step));
  [0, 2].forEach((step) => evaluate(step, {}, 4));
  const [own, trial, ...later] = new RowReader(store, run).read();
  assert.equal(own.series, 'eval/held.jsonl');
  assert.match(trial.series, /^eval\/held\.jsonl-[\da-f]{4}$/);
  assert.deepEqual(places(later), [`${own.series} 2`, `${trial.series} 2`]);
});

test('the recipe goes without its secrets, their files and its trackers', async (t) => {
  const reward = '{type: http, url: "http://127.0.0.1:1/score?key=k3y-of-the-reward", headers: {x-team: blue-team}}';
  const { run } = await storedRun(t, [`rewards=[${reward}]`, 'track={type: wandb, entity: private-team}']);
  run.recipe.changes = [{ step: 1, key: 'track', from: null, to: run.recipe.track }];
  const { recipe } = describeRun(run);
  assert.match(recipe.rewards.http.url, /^http:\/\/127.0.0.1:1\/score\?key=\(hidden\)/);
  assert.doesNotMatch(JSON.stringify(recipe), /k3y|blue-team|RLR_SECRET|private-team/);
});

test('W&B gets only what it lacks, and a deleted run under a new id', async (t) => {
  const { wandb, run, step, evaluate, send, curve } = await withWandb(t);
  [1, 2].forEach((at) => step('rl', at));
  [0, 2].forEach((at) => evaluate(at));
  assert.deepEqual([(await send()).rows, (await send()).rows], [4, 0]);
  step('rl', 3);
  evaluate(1);
  assert.equal((await send()).rows, 2);
  assert.deepEqual(curve('train/loss'), [
    [1, 0.125],
    [2, 0.25],
    [3, 0.375],
  ]);
  assert.deepEqual(curve('eval/held.jsonl/accuracy'), [
    [0, 0],
    [2, 0.125],
    [1, 0.0625],
  ]);
  const [{ summary, exitcode, groupName }] = wandb.runs.values();
  assert.deepEqual([summary['eval/held.jsonl/accuracy'], summary.step, exitcode, groupName], [0.125, 3, 0, 'trio']);

  wandb.runs.clear();
  wandb.deleted.add(idOf(run));
  assert.deepEqual([(await send()).rows, (await send()).rows], [6, 0]);
  assert.equal(curve('train/loss', `${idOf(run)}-1`).length, 3);
});

test('rows that arrived, although their answer was lost, are not doubled', async (t) => {
  skipPauses(t);
  let losses = 0;
  const { step, send, curve } = await withWandb(t, (handler) => (request, response) => {
    if (request.url.endsWith('file_stream') && losses++ === 0) response.end = () => response.destroy();
    return handler(request, response);
  });
  for (let at = 1; at <= 501; at++) step('rl', at);
  assert.equal((await send()).error, null);
  assert.deepEqual(
    curve('train/loss').map(([at]) => at),
    Array.from({ length: 501 }, (_, at) => at + 1),
  );
});

test('steps that a resumed run takes again are not doubled', async (t) => {
  const { store, run, step, send, curve } = await withWandb(t);
  [1, 2].forEach((at) => step('rl', at));
  await send();
  dropStepsAfter(store, run, 'rl', 1);
  const live = new Sender(store, 'one', { type: 'wandb' });
  await live.sync(false, {});
  [2, 3].forEach((at) => step('rl', at));
  await live.sync(false, {});
  live.close();
  assert.deepEqual(
    curve('train/loss').map(([at]) => at),
    [1, 2, 3],
  );
});

test('two senders never send one run at once', async (t) => {
  skipPauses(t);
  const { store, send } = await withWandb(t);
  const live = new Sender(store, 'one', { type: 'wandb' });
  await live.sync(false, {});
  assert.equal((await send()).error, 'another process is sending this run there');
  live.close();
  assert.equal((await send()).error, null);
});

test("W&B's saved login counts, and a key is only for its own host", () => {
  const home = isolate({ WANDB_BASE_URL: '' });
  writeFileSync(join(home, 'settings'), '[default]\r\nbase_url = http://127.0.0.1:2\r\n');
  const other = 'machine 127.0.0.1:3\n  login user\n  password other\ndefault login any password fallback\n';
  writeFileSync(process.env.NETRC, other);
  assert.throws(wandbLogin, { message: /no key for 127.0.0.1:2\. Set WANDB_API_KEY/ });
  writeFileSync(process.env.NETRC, `# mine\r\nmachine 127.0.0.1:2\r\n  login user\r\n  password mine\r\n${other}`);
  assert.deepEqual(wandbLogin(), { server: new URL('http://127.0.0.1:2'), key: 'mine' });
  process.env.WANDB_MODE = 'offline';
  assert.throws(wandbLogin, { message: /mode is offline/ });
});

test("MLflow's credentials go only to the server of the environment, and come back in no message", async (t) => {
  const seen = [];
  const refusing = (name) =>
    serve(t, ({ headers: { authorization } }, response) => {
      seen.push([name, authorization]);
      response.writeHead(401).end(`not with ${authorization}`);
    });
  const [mine, other] = [await refusing('mine'), await refusing('other')];
  const moved = await serve(t, (request, response) => response.writeHead(307, { location: other }).end());
  const { store } = await storedRun(t);
  async function failure(variables, uri) {
    isolate(variables);
    return (await new Sender(store, 'one', { type: 'mlflow', uri }).sync(true, {})).failure;
  }
  const token = { MLFLOW_TRACKING_URI: mine, MLFLOW_TRACKING_TOKEN: 'tok3n-123' };
  assert.match(await failure(token), /^HTTP 401 .*not with Bearer \(hidden\)\)\. Check MLFLOW_TRACKING_TOKEN/);
  assert.match(await failure(token, other), /Credentials go only to the server in MLFLOW_TRACKING_URI/);
  assert.match(await failure({ ...token, MLFLOW_TRACKING_URI: moved }), /^HTTP 307 .*redirect/);
  assert.match(await failure({ MLFLOW_TRACKING_URI: mine.replace('//', '//me:p%40ssword@') }), /Basic \(hidden\)/);
  assert.match(
    await failure({ MLFLOW_TRACKING_URI: 'postgresql://me:pw@db/runs' }),
    /^MLFLOW_TRACKING_URI must be [^@]*$/,
  );
  assert.deepEqual(seen, [
    ['mine', 'Bearer tok3n-123'],
    ['other', undefined],
    ['mine', `Basic ${btoa('me:p@ssword')}`],
  ]);
});

test("TensorBoard's file is replaced by the same bytes, and another run of that name gets another folder", async (t) => {
  const folder = join(isolate(), 'boards');
  process.env.TENSORBOARD_LOGGING_DIR = folder;
  const { run, step, options } = await storedRun(t);
  step('rl', 1);
  async function files() {
    await track({ ...options, to: ['tensorboard'] });
    return readdirSync(join(folder, 'one')).map((name) => readFileSync(join(folder, 'one', name)));
  }
  const first = await files();
  const { address } = openTensorboard({ ...describeRun(run), id: 'abcdef01' }, { type: 'tensorboard' });
  assert.equal(address, join(folder, 'one-abcdef'));
  assert.deepEqual([first.length, await files()], [1, first]);
});

test('a backfill names what it cannot do before it sends anything', async (t) => {
  const { options } = await storedRun(t);
  await assert.rejects(track(options), { name: 'UserError', message: /names no tracker\. Add --to/ });
  await assert.rejects(track({ ...options, to: ['mlfow'] }), { message: /Did you mean "mlflow"/ });
});
