// The dry run's estimate of disk, held against real runs.
import assert from 'node:assert/strict';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { residentWorkspace, TINY } from '../support/cli.js';

const space = residentWorkspace(TINY);
const bytesIn = (folder) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && !entry.parentPath.endsWith('base'))
    .reduce((total, entry) => total + statSync(join(entry.parentPath, entry.name)).size, 0);
const within = (share, estimate, real) =>
  assert.ok(Math.abs(estimate - real) <= share * real, `${estimate} was estimated, and ${real} found`);
const command = (...set) => [
  ...['train', 'tiny.yaml', '--threads', '1'],
  ...['stages.base.train.steps=40', ...set].flatMap((one) => ['--set', one]),
];

test('checkpoints, the stage cache and the database take what was estimated', async () => {
  const cases = [
    ['train.steps=40', 'rollout.prompts=8', 'rollout.max_tokens=4', 'train.checkpoint_every=10'],
    ['algorithm=ppo', 'train.checkpoint_every=2', 'train.keep_checkpoints=3', 'train.keep_optimizers=2'],
    ['lora={rank: 32}', 'train.checkpoint_every=0'],
  ];
  for (const [at, set] of cases.entries()) {
    const { disk, stages } = await space.json(...command(...set), '--dry-run');
    const { run } = await space.json(...command(...set));
    within(0.06, disk.checkpoints.kept, bytesIn(join(space.store, run)));
    assert.ok(stages[1].seconds.short > 0 && stages[1].seconds.short < stages[1].seconds.long);
    if (at > 0) assert.deepEqual([disk.cache, stages[0].seconds], [0, null]);
    else {
      within(0.06, disk.cache, bytesIn(join(space.folder, 'cache/stages')));
      within(0.3, disk.database, statSync(join(space.store, 'rlr.db')).size);
    }
  }
});

test('a run whose checkpoints cannot fit is refused', async () => {
  const set = ['train.steps=1e12', 'train.checkpoint_every=1', 'train.keep_checkpoints=1e12'];
  const { code, stderr } = await space.run(...command(...set), '--dry-run');
  assert.equal(code, 2);
  assert.match(stderr, /needs at least .* of disk, but .*runs has .* free.*keep_checkpoints/);
});
