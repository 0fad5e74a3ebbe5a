// Makes a fixture of a release's formats for test/store/released.test.js, with that release's own command line.
//   node scripts/store-fixture.js <the release's bin/rlr.js>
import { execFileSync, spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { root } from '../test/support/needs.js';
import { scratch } from '../test/support/scratch.js';

// It names no file, so the store holds no path.
const RECIPE = `stages:
  - name: base
    type: sft
    model: {shape: {layers: 1, width: 4, heads: 1, mlp: 4, context: 128, tied: true, init_std: 0.1}}
    train: {steps: 8, batch: 2, lr: 0.01}
model: base
dataset: lab
algorithm: {type: grpo, kl: 0.05}
rewards: [{type: math}, {type: random}]
rollout: {prompts: 2, group: 4, max_tokens: 6}
train: {steps: 4, lr: 0.01, checkpoint_every: 2}
eval: {bench: [validation], limit: 3, max_tokens: 6}
`;
// Kills the run as its last checkpoint is about to appear, which leaves steps past the one before.
const KILL = `import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
const { mkdirSync } = fs;
fs.mkdirSync = (path, ...rest) =>
  String(path).includes('step-000004') ? process.kill(process.pid, 'SIGKILL') : mkdirSync(path, ...rest);
syncBuiltinESMExports();`;

const rlr = resolve(process.argv[2]);
const cwd = scratch({ 'run.yaml': RECIPE, 'kill.mjs': KILL });
const options = { cwd, env: { ...process.env, RLR_CACHE: join(cwd, 'cache'), RLR_STORE: 'runs' }, encoding: 'utf8' };
const text = (...args) => execFileSync(process.execPath, [rlr, ...args], options);
const json = (...args) =>
  JSON.parse(text(...args, '--json'), (key, value) => (key.endsWith('checkpoint') ? undefined : value));

spawnSync(process.execPath, ['--import=./kill.mjs', rlr, 'train', 'run.yaml', '--name', 'run'], options);
const said = { runs: json('runs'), show: json('show', 'run'), samples: json('samples', 'run', '--limit', '99') };
cpSync(join(cwd, 'runs'), join(cwd, 'spare'), { recursive: true });
writeFileSync(join(cwd, 'said.json'), JSON.stringify({ ...said, resume: json('resume', 'run', '--store', 'spare') }));

const archive = join(root, `test/fixtures/released/${text('--version').trim()}.tar.gz`);
mkdirSync(join(archive, '..'), { recursive: true });
execFileSync(
  'tar',
  ['--owner=0', '--group=0', '--numeric-owner', '-czf', archive, 'runs', 'cache/stages', 'said.json'],
  { cwd },
);
console.log(archive);
