import { spawn, spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { peerPython } from '../test/support/needs.js';

export const root = resolve(import.meta.dirname, '..');
export const scratch = mkdtempSync(join(tmpdir(), 'rlr-bench-'));
process.on('exit', () => rmSync(scratch, { recursive: true, force: true }));

/** A peer is not installed. The rest of the benchmark goes on. */
export class Skipped extends Error {}

export function run(command, args, env = {}) {
  const started = performance.now();
  const child = spawnSync(command, args, { encoding: 'utf8', env: { ...process.env, ...env }, maxBuffer: 1 << 28 });
  if (child.status !== 0) throw new Error(`${command} ${args[0]} failed:\n${child.error ?? child.stderr.slice(-3000)}`);
  return { stdout: child.stdout, seconds: (performance.now() - started) / 1000 };
}

/** Runs a script in a process of its own, so that its peak memory is its own. It takes JSON and prints JSON last. */
function call(command, script, request, env) {
  const { stdout } = run(command, [join(root, 'bench', script), JSON.stringify(request)], env);
  return JSON.parse(stdout.trim().split('\n').at(-1));
}

export const inNode = (script, request, env) => call(process.execPath, script, request, env);

/** The peers' Python, if it has these packages. */
export function requirePython(...packages) {
  const finds = `import importlib.util, sys; sys.exit(not all(map(importlib.util.find_spec, sys.argv[1:])))`;
  if (spawnSync(peerPython, ['-c', finds, ...packages]).status === 0) return peerPython;
  throw new Skipped('the peer needs: python3 -m venv .venv && .venv/bin/pip install -r test/peers/requirements.txt');
}

export const inPython = (script, request) => call(requirePython(), join('peers', script), request);

/** A run of time-training.js that takes its first step at once, as a warm-up, and then one for each call of `step`. */
export function pacedRun(request, launcher = [], env = {}) {
  const script = [process.execPath, join(root, 'bench/time-training.js'), JSON.stringify({ ...request, paced: true })];
  const [command, ...args] = [...launcher, ...script];
  const child = spawn(command, args, { env: { ...process.env, ...env } });
  let errors = '';
  child.stderr.on('data', (text) => (errors += text));
  const closed = new Promise((resolve) => child.on('close', (code, signal) => resolve(signal ?? code)));
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  async function next() {
    const { value, done } = await lines.next();
    if (done) throw new Error(`the timed run ended with ${await closed}:\n${errors.slice(-3000)}`);
    return JSON.parse(value);
  }
  return { warm: next(), step: () => (child.stdin.write('.'), next()), end: () => (child.stdin.end(), closed), child };
}

export const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];

export const gigabytes = (bytes) => `${(bytes / 1e9).toFixed(2)} GB`;

export function once(compute) {
  let result;
  return () => (result ??= compute());
}

export function show(label, value, target) {
  const verdict = target ? `  (target ${target.text}: ${target.met ? 'met' : 'MISSED'})` : '';
  console.log(`  ${label.padEnd(51)} ${value}${verdict}`);
}

const showAgainst =
  (word, meets) =>
  (label, value, limit, unit, digits = 2) =>
    show(label, `${value.toFixed(digits)}${unit}`, { text: `${word} ${limit}${unit}`, met: meets(value, limit) });

export const showAtLeast = showAgainst('at least', (value, limit) => value >= limit);
export const showUnder = showAgainst('under', (value, limit) => value < limit);
