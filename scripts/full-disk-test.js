// Trains on real disks that fill at different moments, then enlarges each and resumes. Linux only: the disks are
// tmpfs mounts in a namespace of this process's own.
//   unshare -rm node scripts/full-disk-test.js [disks=6]
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, statfsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { checkpointsIn, crashSpace, recordOf, RESUME, TRAIN } from '../test/support/crash.js';

const [disks = 6] = process.argv.slice(2).map(Number);
// About what the whole run needs.
const LARGEST_KB = 1440;

async function onDisk(kilobytes, use) {
  const space = crashSpace();
  mkdirSync(space.store);
  execFileSync('mount', ['-t', 'tmpfs', '-o', `size=${kilobytes}k`, 'tmpfs', space.store]);
  try {
    return await use(space);
  } finally {
    execFileSync('umount', [space.store]);
  }
}

const undisturbed = await onDisk(20_000, async (space) => {
  await space.json(...TRAIN);
  const record = await recordOf(space);
  const { bavail, bsize } = statfsSync(space.store);
  writeFileSync(join(space.store, 'filler'), Buffer.alloc(bavail * bsize));
  assert.equal((await space.json('show')).status, 'finished');
  assert.deepEqual((await space.json('rm', 'run')).removed, ['run']);
  assert.deepEqual((await space.json('runs')).runs, []);
  console.log('With no byte free, show and rm work.');
  return record;
});

for (let disk = 0; disk < disks; disk++) {
  const kilobytes = 16 + Math.round((LARGEST_KB * disk) / disks);
  await onDisk(kilobytes, async (space) => {
    const { code, stderr } = await space.run(...TRAIN);
    const [, path] = /^error: Could not write (\S+): the disk is full.*\n$/m.exec(stderr) ?? [];
    assert.ok(code === 1 && path, `${kilobytes} kB: ${stderr}`);
    const begun = existsSync(join(space.store, 'run')) && (await space.json('runs')).runs.length > 0;
    const kept = begun ? checkpointsIn(space).join(' ') : '';
    console.log(`${kilobytes} kB: full at ${path.slice(space.store.length + 1)}; kept ${kept || 'none yet'}`);
    execFileSync('mount', ['-o', 'remount,size=20m', space.store]);
    await space.json(...(begun ? RESUME : TRAIN));
    assert.deepEqual(await recordOf(space), undisturbed);
  });
}
console.log(`All ${disks} ended as the undisturbed run did.`);
