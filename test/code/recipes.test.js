// Rows with tests as a user meets them: in training, in `rlr eval`, and on a machine with no sandbox.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { chmodSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { json as readJson } from 'node:stream/consumers';
import { test } from 'node:test';
import { dryRun, evaluate, train } from '../../dist/index.js';
import { workspace } from '../support/cli.js';
import { scratch } from '../support/scratch.js';
import { serve } from '../support/server.js';
import { needsSandbox } from './support.js';

const rows = [2, 3].map((n) => ({
  prompt: `times ${n}`,
  tests: [`assert f(1) == ${n}`, 'assert f(0) == 0'],
  completion: `def f(x): return ${n} * x`,
  sandbox: { isolation: 'none' },
}));
const common = `model: {shape: {layers: 1, width: 16, heads: 1, mlp: 16, context: 256}}
rollout: {prompts: 1, group: 2, max_tokens: 4}
train: {steps: 1}
`;
const FILES = {
  'rows.jsonl': [...rows, { prompt: 'untested' }].map((row) => `${JSON.stringify(row)}\n`).join(''),
  'mine.yaml': `${common}dataset: {source: rows.jsonl, checker: tests}\nrewards: [tests, {type: formula, formula: mean_logprob}]\n`,
  'reward.yaml': `${common}dataset: rows.jsonl\nrewards: [tests]\n`,
  'tool.yaml': `${common}dataset: lab\ntools: [python]\nenvironment: {describe_tools: false}\nrewards: [math]\n`,
};
const folder = scratch(FILES);
const engine = { store: scratch(), threads: 1 };
process.env.RLR_CACHE = scratch();
const quiet = { info() {}, warn() {}, start: () => ({ update() {}, finish() {} }) };

/** A PATH with Python, and at most a bwrap that fails. */
function pathWith(files = {}) {
  const bin = scratch(files);
  for (const name of Object.keys(files)) chmodSync(join(bin, name), 0o755);
  const python = spawnSync('python3', ['-c', 'import sys; print(sys.executable)'], { encoding: 'utf8' }).stdout?.trim();
  if (python) symlinkSync(python, join(bin, 'python3'));
  return bin;
}

function usePath(t, path) {
  const { PATH } = process.env;
  t.after(() => (process.env.PATH = PATH));
  process.env.PATH = path;
}

const chatServer = (t, replyTo) =>
  serve(t, async (request, response) => {
    const content = replyTo((await readJson(request)).messages.at(-1).content);
    response.setHeader('content-type', 'application/json');
    response.end(JSON.stringify({ choices: [{ message: { role: 'assistant', content }, finish_reason: 'stop' }] }));
  });

test('with no sandbox, every use of one is refused before training, whatever a row says', async (t) => {
  usePath(t, pathWith());
  const refusal = { name: 'UserError', message: /only in a sandbox.*sandbox\.isolation to none/ };
  for (const recipe of ['mine.yaml', 'reward.yaml', 'tool.yaml'])
    await assert.rejects(dryRun({ ...engine, reporter: quiet, recipe: join(folder, recipe) }), refusal);
  const asked = [];
  const url = await chatServer(t, (question) => asked.push(question) && '');
  const served = { server: `${url}/v1`, subject: 'm', bench: [join(folder, 'rows.jsonl')] };
  await assert.rejects(evaluate({ ...engine, ...served, reporter: quiet }), refusal);
  assert.deepEqual(asked, []);
});

test('a recipe can opt out by name', needsSandbox(), async (t) => {
  usePath(t, pathWith());
  const request = { recipe: join(folder, 'mine.yaml'), set: ['dataset.sandbox.isolation=none'] };
  const { steps } = await train({ ...engine, reporter: quiet, ...request });
  assert.deepEqual([steps[0].metrics['missing/tests'], steps[0].metrics.accuracy], [0, 0]);
});

test('the doctor tells whether the sandbox works, and why not', needsSandbox(), async () => {
  assert.deepEqual((await workspace({}).json('doctor')).sandbox, { works: true, problem: null });
  const PATH = pathWith({ bwrap: '#!/bin/sh\necho "bwrap: No permissions to create new namespace" >&2\nexit 1\n' });
  assert.match((await workspace({}, { PATH }).run('doctor')).stdout, /sandbox +none.*No permissions/);
});

test('a file with tests is a bench', needsSandbox(), async (t) => {
  const url = await chatServer(t, () => 'Sure:\n```python\ndef f(x):\n    return x + x\n```');
  const served = { server: `${url}/v1`, subject: 'm', bench: [join(folder, 'rows.jsonl')] };
  const [{ problems, accuracy, settings }] = (await evaluate({ ...engine, ...served, reporter: quiet })).results;
  assert.deepEqual([problems, accuracy, settings.checker], [2, 0.5, 'tests']);
});

test("agent-rlvr's teacher reads the tests' verdict and the reference", needsSandbox(), async (t) => {
  const asked = [];
  const url = await chatServer(t, (question) => asked.push(question) && 'Multiply.');
  // No completion is right, so the pairs are ranked by the side reward.
  const set = [`rollout.teacher.server.url=${url}/v1`, 'modifiers=[]'];
  const { steps } = await train({
    ...engine,
    reporter: quiet,
    recipe: join(folder, 'mine.yaml'),
    with: ['agent-rlvr'],
    set,
  });
  assert.equal(steps[0].metrics['guided/retries'], 2);
  assert.match(asked[0], /0 of 2 tests passed[^]*def f\(x\): return \d \* x/);
});
