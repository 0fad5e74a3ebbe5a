import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

/** A process that has ended but was not collected is still listed, in the state Z. */
export const isRunning = (pid) => /^\s*[^Z\s]/.test(spawnSync('ps', ['-o', 'stat=', '-p', String(pid)]).stdout);

export async function eventually(condition) {
  for (let tries = 0; tries < 1000 && !condition(); tries++) await sleep(20);
  assert.ok(condition(), `never came true: ${condition}`);
}

/** The process ids that a reward wrote to a file, once it has. */
export async function pidsIn(file) {
  await eventually(() => existsSync(file) && readFileSync(file, 'utf8'));
  return readFileSync(file, 'utf8').split(' ').map(Number);
}

/** Scores `rows` in a new Node process, which leads its own process group, ignores Ctrl-C and prints the values. */
export function spawnScorer(type, options, rows) {
  const script = `
    import { scoreWith, values } from ${JSON.stringify(import.meta.resolve('./support.js'))};
    process.on('SIGINT', () => {});
    console.log(JSON.stringify(values(await scoreWith({ after() {} }, ...${JSON.stringify([type, options, rows])}))));`;
  return spawn(process.execPath, ['--input-type=module', '-e', script], { detached: true });
}
