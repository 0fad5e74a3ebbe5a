// Kills runs with SIGKILL at seeded moments, resumes each, and compares it with a run that was left alone.
//   node scripts/kill-test.js [kills=100] [seed=1] [jobs=2]
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { cpSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { runs } from '../dist/index.js';
import { range } from '../dist/util/collections.js';
import { Random } from '../dist/util/random.js';
import {
  checkpointsIn,
  crashSpace,
  debrisOf,
  FROM_HUB,
  recordOf,
  RESUME,
  serveHub,
  TRAIN,
} from '../test/support/crash.js';
import { scratch } from '../test/support/scratch.js';

// `clock` is a kill from outside after a random time, which can also land inside a system call or a kernel.
const KINDS = ['checkpoint', 'database', 'evaluation', 'stage', 'download', 'clock'];
const TRIES = 8;
const [kills = 100, seed = 1, jobs = 2] = process.argv.slice(2).map(Number);

const closers = [];
const hub = await serveHub({ after: (close) => closers.push(close) });
const train = [...TRAIN, ...FROM_HUB];
const control = crashSpace({ ...hub, STRIKE_COUNTS: 'counts.json' });
async function begun(child) {
  while (!child.output.stderr.includes('Run run')) await once(child.stderr, 'data');
}
const first = control.strike('', ...train);
await begun(first);
const started = performance.now();
assert.equal((await first.done).code, 0);
const duration = performance.now() - started;
const counts = JSON.parse(readFileSync(join(control.folder, 'counts.json'), 'utf8'));
const undisturbed = await recordOf(control);
console.log('Moments in one run:', counts);

/** A run may end before the moment comes: its time varies, and so does the number of pieces in its download. */
async function killed(kind, random) {
  for (let attempt = 0; attempt < TRIES; attempt++) {
    const [space, share] = [crashSpace(hub), random.uniform()];
    const child = space.strike(`${kind} ${1 + Math.floor(share * counts[kind])} SIGKILL`, ...train);
    if (kind === 'clock') await begun(child);
    const timer = kind === 'clock' && setTimeout(() => child.kill('SIGKILL'), (share * duration) / 2 ** attempt);
    const { code, signal, stderr } = await child.done;
    clearTimeout(timer);
    if (signal === 'SIGKILL') return { space, moment: /struck (.*)/.exec(stderr)?.[1] ?? 'from outside' };
    assert.equal(code, 0, stderr);
  }
  throw new Error(`${TRIES} runs ended before their ${kind} kill`);
}

const tally = {};
async function killAndResume(number) {
  const kind = KINDS[number % KINDS.length];
  const { space, moment } = await killed(kind, new Random(seed, 'kill', number));
  // Opening the store recovers it, so look at a copy and leave that to the resume.
  const folder = scratch();
  cpSync(space.folder, folder, { recursive: true });
  const copy = { folder, store: join(folder, 'runs') };
  const [debris, [run]] = [await debrisOf(copy), (await runs(copy)).runs];
  console.log(
    `${number + 1}. ${kind}: ${moment}; run ${run?.status ?? 'not begun'}; unfinished: ${debris.join(', ') || '-'}`,
  );
  assert.notEqual(run?.status, 'running');

  // A kill before the run is on record leaves nothing to resume, and the same command starts it.
  await space.json(...(run ? RESUME : train));
  assert.deepEqual(await recordOf(space), undisturbed);
  assert.deepEqual(checkpointsIn(space), checkpointsIn(control));
  const row = (tally[kind] ??= { kills: 0, resumed: 0 });
  for (const key of ['kills', ...(run ? ['resumed'] : []), ...debris.map((what) => `unfinished ${what}`)])
    row[key] = (row[key] ?? 0) + 1;
  for (const path of [folder, space.folder]) rmSync(path, { recursive: true });
}

const numbers = range(kills).values();
await Promise.all(
  range(jobs).map(async () => {
    for (const number of numbers) await killAndResume(number);
  }),
);
console.table(tally);
console.log(`All ${kills} ended as the undisturbed run did.`);
for (const close of closers) close();
