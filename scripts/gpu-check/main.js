// npm run gpu-check [-- <section>...]: every check that needs a GPU, and one table of the results.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdirSync, openSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { Argument, program } from 'commander';
import { table } from '../../dist/cli/output.js';
import { wholeNumber } from '../../dist/cli/flags.js';
import { listGpus } from '../../dist/device/nvidia.js';
import { scratch } from '../../test/support/scratch.js';
import { SECTIONS } from './sections.js';

/** Of a section's log, in characters: what is kept of each end, and what a failure shows on the screen. */
const [KEPT, SHOWN] = [500_000, 1200];

const { rehearse, out, limit } = program
  .name('gpu-check')
  .addArgument(new Argument('[section...]', 'by default, all but step-1.5b').choices(Object.keys(SECTIONS)))
  .option('--out <folder>', 'where gpu-check.log and gpu-check.json go', 'runs/gpu-check')
  .option('--limit <seconds>', "each section's time, instead of its own", wholeNumber)
  .option('--rehearse', 'with no GPU: tiny shapes, emulated kernels, and the peers on the processor')
  .parse()
  .opts();
const asked = Object.keys(SECTIONS).filter((name) =>
  program.args.length > 0 ? program.args.includes(name) : !SECTIONS[name].optional,
);

const folder = scratch();
const started = performance.now();
const secondsSince = (start) => (performance.now() - start) / 1000;
const [gpus, results, running] = [listGpus(), new Map(), new Set()];
mkdirSync(out, { recursive: true });

/** A section and all that it started are one process group. */
function stop(child) {
  try {
    process.kill(-child.pid, 'SIGKILL');
  } catch (error) {
    if (error.code !== 'ESRCH') throw error;
  }
}
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => process.exit(130));
process.prependListener('exit', () => running.forEach(stop));

const finished = () => asked.flatMap((name) => results.get(name) ?? []);
const allRows = () => finished().flatMap(({ rows }) => rows);

/** After each section, so that a run that is cut short leaves what it had. */
function save() {
  const figures = { rehearsal: Boolean(rehearse), gpus, seconds: secondsSince(started), checks: allRows() };
  writeFileSync(join(out, 'gpu-check.json'), `${JSON.stringify(figures, null, 2)}\n`);
  const logs = finished().map(({ name, log }) => `======== ${name}\n${log}\n`);
  writeFileSync(join(out, 'gpu-check.log'), logs.join(''));
}

async function runSection(name) {
  const [begun, seconds] = [performance.now(), limit ?? SECTIONS[name].seconds * (rehearse ? 10 : 1)];
  const logFile = join(folder, `${name}.log`);
  const descriptor = openSync(logFile, 'a');
  const child = fork(join(import.meta.dirname, 'section.js'), [JSON.stringify({ name, rehearse, seconds, folder })], {
    detached: true,
    stdio: ['ignore', descriptor, descriptor, 'ipc'],
    env: {
      ...process.env,
      RLR_CUDA: rehearse ? 'emulate' : undefined,
      RLR_CACHE: join(folder, 'cache'),
      TMPDIR: folder,
      HF_HUB_DISABLE_PROGRESS_BARS: '1',
    },
  });
  closeSync(descriptor);
  running.add(child);
  const rows = [];
  const add = (row) => rows.push({ section: name, seconds: secondsSince(begun), ...row });
  child.on('message', add);
  const timer = setTimeout(() => stop(child), 1000 * seconds);
  const [code, signal] = await once(child, 'close');
  clearTimeout(timer);
  stop(child);
  running.delete(child);
  if (code !== 0) {
    const figure = secondsSince(begun) >= seconds ? 'ran out of time' : `ended with ${signal ?? code}`;
    add({ check: '', figure, limit: `${seconds} s`, verdict: 'FAILED' });
  }
  const whole = readFileSync(logFile, 'utf8');
  const log = whole.length > 2 * KEPT ? `${whole.slice(0, KEPT)}\n[...]\n${whole.slice(-KEPT)}` : whole;
  results.set(name, { name, rows, log });
  save();
  const failed = rows.some(({ verdict }) => verdict === 'FAILED');
  console.log(`${name} ${failed ? 'FAILED' : 'ended'} after ${secondsSince(begun).toFixed(0)} s`);
  if (failed) console.log(log.slice(-SHOWN).trim().replace(/^/gm, '    '));
}

await Promise.all(asked.filter((name) => !SECTIONS[name].timed).map(runSection));
for (const name of asked.filter((name) => SECTIONS[name].timed)) await runSection(name);

const failures = allRows().filter(({ verdict }) => verdict === 'FAILED').length;
const where = rehearse ? 'A rehearsal, whose times mean nothing' : gpus.map(({ name }) => name).join(', ') || 'No GPU';
console.log(`\n${where}. ${failures} failed, in ${secondsSince(started).toFixed(0)} s. See ${resolve(out)}.\n`);
const cells = allRows().map(({ section, check, figure, limit = '', verdict, seconds }) => [
  ...[check ? `${section}: ${check}` : section, figure, limit, verdict, seconds.toFixed(0)],
]);
console.log(table([['check', 'figure', 'limit', 'verdict', 'seconds'], ...cells]).join('\n'));
process.exitCode = failures > 0 ? 1 : 0;
