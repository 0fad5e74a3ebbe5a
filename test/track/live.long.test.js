// Training goes on whatever a tracker does.
import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { TINY, workspace } from '../support/cli.js';
import { serve } from '../support/server.js';
import { isolate } from './isolate.js';
import { WANDB_KEY, wandbStandIn } from './wandb-stand-in.js';

const SHORT = ['--set', 'stages.base.train.steps=60', '--set', 'train.steps=2', '--threads', '1'];

test('trackers that hang, refuse or cannot write cost a warning each, and the command in it works', async (t) => {
  const wandb = wandbStandIn();
  isolate({
    WANDB_BASE_URL: await serve(t, wandb.handler),
    WANDB_API_KEY: 'a-wrong-key-0123456789',
    MLFLOW_TRACKING_URI: await serve(t, () => {}),
  });
  const space = workspace();
  const track = 'track=[wandb, mlflow, {type: tensorboard, folder: tiny.yaml}]';
  const { code, stderr } = await space.run('train', 'tiny.yaml', ...SHORT, '--set', track, '--store', 'kept');
  assert.equal(code, 0, stderr);
  const warnings = stderr.match(/Could not send.*/g).sort();
  assert.equal(warnings.length, 3);
  assert.match(warnings[0], /mlflow: it had not taken the last steps 10 s after/);
  assert.match(warnings[1], /tensorboard: ENOTDIR/);
  assert.match(warnings[2], /wandb: HTTP 401 .*user is not logged in.*Check WANDB_API_KEY/);

  const backfill = warnings[2].split('with: rlr ')[1].split(' ');
  assert.equal((await space.run(...backfill)).code, 1);
  space.environment.WANDB_API_KEY = WANDB_KEY;
  assert.match((await space.run(...backfill)).stdout, /^Sent 64 rows of tiny-1 to wandb: http.*\/me\/rlr\/runs\//);
});

test('a sweep tracks each run in its group, and is the same sweep without track', async (t) => {
  const wandb = wandbStandIn();
  isolate({ WANDB_BASE_URL: await serve(t, wandb.handler), WANDB_API_KEY: WANDB_KEY });
  const space = workspace(TINY);
  const sweep = (...more) => space.json('sweep', 'tiny.yaml', '--seeds', '1,2', ...SHORT, ...more);
  const names = (await sweep('--set', 'track=[wandb, tensorboard]')).runs.map(({ run }) => run);
  assert.deepEqual(
    [...wandb.runs.values()].map((run) => [run.displayName, run.groupName, run.summary.step, run.exitcode]),
    names.map((name) => [name, 'tiny', 2, 0]),
  );
  assert.deepEqual(readdirSync(join(space.folder, 'tensorboard')), names);
  assert.deepEqual(
    (await sweep()).runs.map(({ action }) => action),
    ['skip', 'skip'],
  );
});
