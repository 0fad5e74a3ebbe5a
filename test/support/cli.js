// Runs the real command line in a folder of its own, with its own store and cache and no way to the model hub.
import { fork, spawn } from 'node:child_process';
import { join } from 'node:path';
import { after } from 'node:test';
import { frozen } from './frozen.js';
import { root } from './needs.js';
import { scratch } from './scratch.js';

const SUMS = Array.from({ length: 16 }, (_, index) => {
  const [a, b] = [Math.floor(index / 4), index % 4];
  // Half of the demonstrations are wrong, which leaves RL something to learn.
  const rows = [a + b, (a + b + 1) % 7].map((shown) => ({
    prompt: `${a}+${b}?`,
    answer: `${a + b}`,
    completion: `A:${shown}`,
  }));
  return rows.map((row) => `${JSON.stringify(row)}\n`).join('');
}).join('');

/** `rlr train tiny.yaml` takes about a second, and gets about half of held.jsonl right before RL. */
export const TINY = frozen({
  'sums.jsonl': SUMS,
  // Other problems than those trained on, but only by a sign that tells the model nothing.
  'held.jsonl': SUMS.replaceAll('+', '&'),
  'tiny.yaml': `stages:
  - name: base
    type: sft
    model: {shape: {layers: 2, width: 32, heads: 2, mlp: 64, context: 64, init_std: 0.1}}
    dataset: sums.jsonl
    train: {steps: 150, batch: 16, lr: 5.0e-3, checkpoint_every: 0}
model: base
dataset: sums.jsonl
algorithm: grpo
rewards:
  - {type: math}
rollout: {prompts: 4, group: 4, max_tokens: 8}
train: {steps: 6, lr: 1.0e-3}
eval: {bench: [held.jsonl], samples: 4, temperature: 1, max_tokens: 8}
`,
});

// Extra certificates are of no use offline, and reading them slows every start.
const NOT_INHERITED = /^(RLR_(STORE|DATA)|HF_|NODE_TEST|NODE_EXTRA_CA_CERTS)/;

const withJson =
  (run) =>
  async (...args) => {
    const { code, stdout, stderr } = await run(...args, '--json');
    if (code !== 0) throw new Error(`rlr ${args.join(' ')} exited ${code}:\n${stderr}`);
    return JSON.parse(stdout);
  };

export function workspace(files = TINY, env = {}) {
  const folder = scratch(files);
  const inherited = Object.entries(process.env).filter(([name]) => !NOT_INHERITED.test(name));
  const environment = {
    ...Object.fromEntries(inherited),
    RLR_CACHE: join(folder, 'cache'),
    HF_HOME: join(folder, 'hf'),
    HF_HUB_OFFLINE: '1',
    // Nothing listens on port 1, so a download that a test did not plan fails at once, and on this machine.
    RLR_DATA_MIRROR: 'http://127.0.0.1:1',
    ...env,
  };

  /** The child process, with `done` resolving to {code, signal, stdout, stderr}. */
  function start(...args) {
    const child = spawn(process.execPath, [join(root, 'bin/rlr.js'), ...args], { cwd: folder, env: environment });
    const output = { stdout: '', stderr: '' };
    for (const stream of ['stdout', 'stderr'])
      child[stream].setEncoding('utf8').on('data', (text) => (output[stream] += text));
    child.output = output;
    child.done = new Promise((resolve) => child.on('close', (code, signal) => resolve({ code, signal, ...output })));
    return child;
  }

  const run = (...args) => start(...args).done;
  return { folder, store: join(folder, 'runs'), environment, start, run, json: withJson(run) };
}

/**
 * As `workspace`, but `run` and `json` take turns in one process, which saves half a second a command. Use `start`
 * where the process is the point: its exit, signals, a change of environment, or a module to be loaded afresh.
 */
export function residentWorkspace(files, env) {
  const space = workspace(files, env);
  let child;
  let turn = Promise.resolve();
  const ask = (args) =>
    new Promise((resolve, reject) => {
      const options = {
        cwd: space.folder,
        env: space.environment,
        execArgv: [],
        stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
      };
      child ??= fork(join(root, 'test/support/resident.js'), options);
      const died = (code, signal) => reject(new Error(`rlr ${args.join(' ')} ended its process: ${signal ?? code}`));
      child.once('exit', died).once('message', (result) => {
        child.off('exit', died);
        // Idle, it holds nothing up, and it ends when this process does.
        for (const handle of [child, child.channel]) handle.unref();
        resolve(result);
      });
      for (const handle of [child, child.channel]) handle.ref();
      child.send(args);
    });
  after(() => {
    child?.kill();
    child = undefined;
  });
  const run = (...args) => (turn = turn.then(() => ask(args)));
  return { ...space, run, json: withJson(run) };
}
