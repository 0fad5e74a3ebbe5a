// A user's code imports 'rlr' from a folder that has no node_modules.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { hashWithImports } from '../../src/inputs/modules.js';
import { UserError } from '../../src/util/errors.js';
import { importUserModule } from '../../src/util/user-module.js';
import { workspace } from '../support/cli.js';
import { mpirun, needsMpi } from '../support/mpi.js';
import { root } from '../support/needs.js';
import { scratch } from '../support/scratch.js';

const PLUG_INS = {
  'part.ts': `import { definePart, Options, Type } from 'rlr';
export default definePart({
  seam: 'reward',
  type: 'own',
  summary: 'Pays a fixed amount.',
  options: Options({ pay: Type.Number({ default: 2 }) }),
  create: ({ pay }) => ({ score: (completions: unknown[]) => completions.map(() => pay) }),
});`,
  'length.cjs': "exports.lengthOf = (name) => require('rlr')[name].name.length;",
  'reward.cjs': "exports.required = (completions) => completions.map(() => require('./length.cjs').lengthOf('train'));",
  'reward.ts': `import { sweep } from 'rlr';
import { lengthOf } from './length.cjs';
export const typed = (completions: unknown[]) => completions.map(() => sweep.name.length + lengthOf('show'));`,
  'tools.mjs': `import { Type } from 'rlr';
export const ask = { description: 'Asks.', parameters: Type.Object({ q: Type.String() }), call: () => 'yes' };`,
  'game.js': `import { RunError } from 'rlr';
export const reset = () => ({ step: () => ({ reward: RunError.name.length, done: true }) });`,
  'sums.jsonl': '{"prompt": "1+1?", "answer": "2"}\n{"prompt": "1+2?", "answer": "3"}\n',
  'own.yaml': `model: {shape: {layers: 1, width: 8, heads: 1, mlp: 8, context: 256}}
dataset: sums.jsonl
environment: {type: module, source: game.js, describe_tools: false}
tools: [{type: functions, source: tools.mjs}]
rewards:
  - {type: ./part.ts, name: part}
  - {type: module, source: reward.cjs:required, workers: 1}
  - {type: module, source: reward.ts:typed, workers: 1}
  - {type: environment}
rollout: {prompts: 2, group: 2, max_tokens: 4}
train: {steps: 1}
`,
};
const PAID = { part: 2, required: 5, typed: 9, environment: 8 };

async function assertPaid(space, run) {
  const { samples } = await space.json('samples', run);
  assert.equal(samples.length, 4);
  for (const { rewards } of samples)
    assert.deepEqual(Object.fromEntries(Object.entries(rewards).map(([name, { value }]) => [name, value])), PAID);
}

test("a part, reward modules, a tool and an environment import rlr in a sweep's worker", async () => {
  const space = workspace(PLUG_INS);
  await space.json('sweep', 'own.yaml', '--seeds', '1');
  await assertPaid(space, 'own-s1');
});

test('they import it under MPI too', needsMpi(), async () => {
  const space = workspace(PLUG_INS);
  const [command, ...args] = [...mpirun(2), process.execPath, join(root, 'bin/rlr.js'), 'train', 'own.yaml'];
  const { status, stderr } = spawnSync(command, [...args, '--name', 'ranks'], {
    cwd: space.folder,
    env: space.environment,
    encoding: 'utf8',
  });
  assert.equal(status, 0, stderr);
  await assertPaid(space, 'ranks');
});

test("a part's UserError is reported as rlr's own, without a stack", async () => {
  const space = workspace({
    'part.mts': `import { UserError } from 'rlr';
export default { seam: 'reward', create() { throw new UserError('give it a key.'); } };`,
    'replies.jsonl': '{"prompt": "1+1?", "completion": "2", "answer": "2"}\n',
  });
  const { code, stderr } = await space.run('score', 'replies.jsonl', '--reward', '{type: ./part.mts, name: own}');
  assert.equal(code, 2, stderr);
  assert.match(stderr, /^error: .*give it a key\.\n$/);
});

test('every kind of file gets the running rlr, also when it is loaded anew or another rlr is installed', async () => {
  for (const type of ['module', 'commonjs']) {
    const files = { 'package.json': JSON.stringify({ type }), 'node_modules/rlr/index.js': 'exports.UserError = 0;' };
    for (const ending of ['js', 'mjs', 'cjs', 'ts', 'mts', 'cts']) {
      const requires = ending === 'cjs' || (ending === 'js' && type === 'commonjs');
      const passOn = (from) =>
        requires ? `exports.UserError = require('${from}').UserError;` : `export { UserError } from '${from}';`;
      Object.assign(files, { [`a.${ending}`]: passOn(`./b.${ending}`), [`b.${ending}`]: passOn('rlr') });
    }
    const folder = scratch(files);
    for (const file of readdirSync(folder).filter((name) => name.startsWith('a.')))
      for (const anew of [false, true])
        assert.equal((await importUserModule(join(folder, file), anew)).UserError, UserError, `${type} ${file}`);
  }
});

test("no file of rlr enters a module's hash, even where a clone is linked beside it", async () => {
  const folder = scratch({ 'a.js': "import 'rlr'; import './b.js';", 'b.js': "import 'rlr';" });
  const alone = await hashWithImports(join(folder, 'a.js'));
  assert.deepEqual(Object.keys(alone), ['a.js', 'b.js']);
  mkdirSync(join(folder, 'node_modules'));
  symlinkSync(scratch({ 'index.js': '' }), join(folder, 'node_modules/rlr'));
  assert.deepEqual(await hashWithImports(join(folder, 'a.js')), alone);
});
