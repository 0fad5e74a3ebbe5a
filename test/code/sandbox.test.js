import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { chmodSync, cpSync, existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { python } from '../../dist/code/python.js';
import { runScript } from '../../dist/code/sandbox.js';
import { Interrupted } from '../../dist/util/errors.js';
import { needs, root } from '../support/needs.js';
import { needsSandbox } from './support.js';

const NOBODY = 65534;
const run = (program, settings = {}, signal) => runScript({ role: 'run_script', program }, settings, signal);

function whatWorks(isolation, { node = process.execPath, from = root, ...options } = {}) {
  const { stdout, stderr } = spawnSync(node, [join(from, 'test/code/confined.js'), isolation], {
    encoding: 'utf8',
    ...options,
  });
  assert.equal(stderr, '');
  return Object.entries(JSON.parse(stdout)).flatMap(([name, worked]) => (worked ? name : []));
}

test('sandboxed code computes in threads, and does nothing else that was tried', needsSandbox(), () => {
  assert.deepEqual(whatWorks('bubblewrap'), ['thread', 'compute']);
});

test('the same attempts work with isolation: none, but for the environment and the memory', needsSandbox(), () => {
  const worked = whatWorks('none').filter((name) => !['raise', 'leave'].includes(name));
  assert.deepEqual(worked, [
    'read',
    'write',
    'connect',
    'process',
    'thread',
    'spawn',
    'unmapped',
    'disk',
    'compute',
    'left',
  ]);
});

// For any other user, the first test has just shown it.
if (process.getuid?.() === 0) {
  const options = { ...needs(existsSync('/usr/bin/python3'), 'a Python that any user can run'), ...needsSandbox() };
  test('the limits hold for a user who is not root, too', options, (t) => {
    const from = mkdtempSync(join(tmpdir(), 'rlr-nobody-'));
    t.after(() => rmSync(from, { recursive: true }));
    chmodSync(from, 0o755);
    const packages = ['node_modules/@sinclair/typebox/package.json', 'node_modules/@sinclair/typebox/build/esm'];
    for (const path of ['package.json', 'dist/code', 'dist/util', 'python', 'test/code/confined.js', ...packages])
      cpSync(join(root, path), join(from, path), { recursive: true, dereference: true });
    const node = join(from, 'node');
    cpSync(process.execPath, node);
    const user = { uid: NOBODY, gid: NOBODY, cwd: from, env: { PATH: '/usr/bin:/bin' } };
    assert.deepEqual(whatWorks('bubblewrap', { node, from, ...user }), ['thread', 'compute']);
  });
}

test("it sees only Python and the system's libraries, and can write only to its own /tmp", needsSandbox(), async () => {
  const { stdout } = await run(`import os
print([os.path.exists(path) for path in ${JSON.stringify([root, '/etc/passwd', '/proc', '/dev', '/bin/sh'])}].count(True))
print([path for path in ("/", "/rlr", "/usr/lib", os.path.dirname(os.__file__), "/tmp") if os.access(path, os.W_OK)])
open("mark", "w")`);
  assert.equal(stdout, "0\n['/tmp']\n");
  assert.equal((await run('import os; print(os.path.exists("mark"))')).stdout, 'False\n');
});

test('a program is stopped when it computes, sleeps or prints for too long', needsSandbox(), async () => {
  const [spins, sleeps, prints] = await Promise.all([
    run('import time\nwhile time.process_time() < 5: pass\nprint("done")', { seconds: 1 }),
    run('import time\ntime.sleep(20)\nprint("done")', { seconds: 1 }),
    run('for _ in range(4000): print("x" * 1000)'),
  ]);
  for (const { ok, limit, stdout } of [spins, sleeps]) assert.deepEqual([ok, limit, stdout], [false, 'time', '']);
  assert.deepEqual([prints.ok, prints.limit, prints.stdout.length], [false, 'output', 1 << 20]);
});

test('a program is not charged for the time that rlr stands still', needsSandbox(), async () => {
  // More output than a pipe holds, so that it waits for this process.
  const exit = run('import time\ntime.sleep(0.6)\nprint("x" * 999_999)', { seconds: 1 });
  await sleep(500);
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 3100);
  assert.equal((await exit).stdout.length, 1e6);
});

test('threads share the limits, and are limited in number', needsSandbox(), async () => {
  const inThreads = (count, body, settings) =>
    run(
      `import threading, time\nthreading.stack_size(1 << 16)\ndef work():\n    ${body}\n    print("done")
for _ in range(${count}): threading.Thread(target=work).start()`,
      settings,
    );
  const [spins, fills, crowds] = await Promise.all([
    inThreads(2, 'while time.process_time() < 2: pass', { seconds: 1 }),
    inThreads(1, 'bytearray(160_000_000)', { memory: '128MB' }),
    inThreads(1100, 'time.sleep(20)', { memory: '2GB' }),
  ]);
  assert.deepEqual([spins.limit, spins.stdout, fills.stdout, crowds.limit], ['time', '', '', 'threads']);
  assert.match(fills.stderr, /MemoryError/);
});

test('a sandbox that fails or is killed is tried again, and is no verdict', needsSandbox(), async (t) => {
  const [folder, { PATH }] = [mkdtempSync(join(tmpdir(), 'rlr-flaky-')), process.env];
  t.after(() => ((process.env.PATH = PATH), rmSync(folder, { recursive: true })));
  process.env.PATH = `${folder}:${PATH}`;
  const starts = join(folder, 'starts');
  /** A stand-in for bwrap, which misbehaves on its first starts. */
  function flaky(count, fault) {
    writeFileSync(starts, '');
    const script = `#!/bin/sh\nPATH='${PATH}'; echo >> '${starts}'
[ $(wc -l < '${starts}') -gt ${count} ] || { ${fault}; }\nexec bwrap "$@"`;
    writeFileSync(join(folder, 'bwrap'), script, { mode: 0o755 });
  }
  const tested = (name) => python.test(`${name} = 1`, { cases: [`assert ${name} == 1`] }, {});
  flaky(1, 'kill -9 $$');
  assert.deepEqual(await tested('early'), [{ passed: true }]);
  flaky(2, `echo '"ready"' >&3; kill -9 $$`);
  assert.deepEqual(await tested('late'), [{ passed: true }]);
  flaky(9, 'echo no room >&2; exit 1');
  await assert.rejects(tested('never'), /did not start in 3 tries:\nno room/);
  // A program that looks killed is still wrong.
  flaky(0, 'true');
  assert.equal((await run('import os; os._exit(137)')).ok, false);
  assert.equal(readFileSync(starts, 'utf8'), '\n\n');
});

test('an interrupt ends a program, and is no verdict on it', needsSandbox(), async () => {
  await assert.rejects(run('import time\ntime.sleep(20)', {}, AbortSignal.timeout(200)), Interrupted);
});
