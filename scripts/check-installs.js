// node scripts/check-installs.js [--short] [<Node's folder>...]
// Installs the last commit as a consumer would, from a tarball and from a git URL, and trains the lab in each install.
// With no folder named, micromamba fetches Node 20, 22 and 24 from conda-forge. Run as root, it works as `nobody`.
// Only the first install trains the whole lab, and with --short none does. ccache, if installed, saves compiling again.
import assert from 'node:assert/strict';
import { execFile, execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';

const NOBODY = { uid: 65534, gid: 65534 };
const CCACHE = '/usr/lib/ccache';
const SHORT_LAB = [
  'stages.base.train.steps=20',
  'train.steps=2',
  'rewards=[math, random]',
  'rollout.prompts=4',
  'eval.limit=8',
];

const CONSUMER = `import { definePart, dryRun, Options, train, Type, UserError } from 'rlr';
import type { DryRun } from 'rlr';

export const part = definePart({
  seam: 'filter',
  type: 'large',
  summary: 'Keeps large groups.',
  options: Options({ size: Type.Integer({ default: 2 }) }),
  create: ({ size }) => ({ keep: (groups) => groups.filter((group) => group.length >= size) }),
});

export async function misuse(): Promise<number> {
  // @ts-expect-error A recipe is named by text.
  await train({ recipe: 1 });
  // @ts-expect-error A run's name is no number.
  return (await train({ recipe: 'lab' })).run;
}

const refusal: DryRun | Error = await dryRun({ recipe: 'no-such-recipe' }).catch((error: Error) => error);
console.log(refusal instanceof UserError);
`;

const root = resolve(import.meta.dirname, '..');
const { devDependencies } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
const user = process.getuid() === 0 ? NOBODY : {};
const work = mkdtempSync(join(tmpdir(), 'rlr-installs-'));
process.on('exit', () => rmSync(work, { recursive: true, force: true }));

// The GPU binding's installer asks this server for libtensorflow, so each install also shows that rlr does without it.
const noTensorflow = createServer((_, response) => response.writeHead(404).end()).listen(0, '127.0.0.1');
await once(noTensorflow, 'listening');
noTensorflow.unref();

function fetchNode(version) {
  const prefix = join(work, `node-${version}`);
  execFileSync('micromamba', ['create', '-qy', '-p', prefix, '-c', 'conda-forge', `nodejs=${version}`]);
  return prefix;
}

function environmentFor(node) {
  const inherited = Object.entries(process.env).filter(([name]) =>
    /proxy$|cert|^npm_config_registry$|^CCACHE_DIR$/i.test(name),
  );
  return {
    ...Object.fromEntries(inherited),
    HOME: join(work, 'home'),
    PATH: [join(node, 'bin'), ...(existsSync(CCACHE) ? [CCACHE] : []), '/usr/bin', '/bin'].join(':'),
    CCACHE_BASEDIR: work,
    CCACHE_NOHASHDIR: '1',
    TFJS_NODE_CDN_STORAGE: `http://127.0.0.1:${noTensorflow.address().port}/`,
    // Nothing but npm's packages is downloaded: neither Node's headers nor a prebuilt SQLite.
    npm_config_nodedir: node,
    npm_config_build_from_source: 'true',
    npm_config_audit: 'false',
    npm_config_update_notifier: 'false',
    npm_config_prefer_offline: 'true',
  };
}

/** Makes a folder, and returns a function that runs a command in it. A failure throws, with the output. */
function shellIn(name, node) {
  const cwd = join(work, name);
  mkdirSync(cwd);
  if (user.uid) execFileSync('chown', [`${user.uid}:${user.gid}`, cwd]);
  const run = ([command, ...args], variables = {}) =>
    new Promise((done, fail) => {
      const env = { ...environmentFor(node), RLR_CACHE: join(cwd, 'cache'), ...variables };
      execFile(command, args, { cwd, env, maxBuffer: 1 << 26, ...user }, (error, stdout, stderr) =>
        error ? fail(new Error(`${error.message}${stdout}`)) : done({ stdout: stdout.trim(), stderr }),
      );
    });
  return Object.assign(run, { cwd });
}

/** The tarball and the git URL of the last commit. */
async function publish(node) {
  const run = shellIn('published', node);
  const [bare, clone] = ['rlr.git', 'clone'].map((name) => join(run.cwd, name));
  execFileSync('git', ['clone', '--quiet', '--bare', '--no-local', '--single-branch', root, bare]);
  if (user.uid) execFileSync('chown', ['-R', `${user.uid}:${user.gid}`, bare]);
  await run(['git', 'clone', '--quiet', bare, clone]);
  await run(['npm', 'ci', '--ignore-scripts', '--prefix', clone]);
  const { stdout } = await run(['npm', 'pack', '--silent', clone]);
  return { tarball: join(run.cwd, stdout.split('\n').at(-1)), git: `git+file://${bare}` };
}

async function checkTypes(run) {
  const tools = ['typescript', '@types/node'].map((name) => `${name}@${devDependencies[name]}`);
  await run(['npm', 'install', '--save-dev', ...tools]);
  writeFileSync(join(run.cwd, 'consumer.mts'), CONSUMER);
  await run(['npx', '--no', '--', 'tsc', '--strict', '--module', 'nodenext', '--types', 'node', 'consumer.mts']);
  assert.equal((await run(['node', 'consumer.mjs'])).stdout, 'true');
  console.log("ok  the library's types hold in a strict project, and it imports");
}

async function checkWithoutCompiler(node, tarball) {
  const run = shellIn('no-compiler', node);
  const bin = join(run.cwd, 'bin');
  mkdirSync(bin);
  for (const tool of ['node', 'npm']) symlinkSync(join(node, 'bin', tool), join(bin, tool));
  symlinkSync('/bin/sh', join(bin, 'sh'));
  await assert.rejects(
    run(['npm', 'install', '--prefix', '.', tarball], { PATH: bin }),
    /needs a C\+\+ compiler \(c\+\+\), make and Python\. Run `sudo apt install build-essential python3`/,
  );
  console.log('ok  with no compiler, the message says what to install');
}

const { values: flags, positionals } = parseArgs({ options: { short: { type: 'boolean' } }, allowPositionals: true });
const named = positionals.map((folder) => resolve(folder));
const nodes = named.length > 0 ? named : [20, 22, 24].map(fetchNode);
execFileSync('chmod', ['755', work]);
shellIn('home', nodes[0]);
const sources = await publish(nodes[0]);

async function checkNode(node, at) {
  for (const [kind, source] of Object.entries(sources)) {
    const run = shellIn(`${kind}-${at}`, node);
    const first = at === 0 && kind === 'tarball';
    const whole = first && !flags.short;
    // Without --prefix, npm would install into any project above this empty folder.
    const { stderr } = await run(['npm', 'install', '--prefix', '.', source]);
    const settings = whole ? [] : SHORT_LAB.flatMap((setting) => ['--set', setting]);
    const { stdout } = await run(['npx', '--no', '--', 'rlr', 'train', 'lab', '--json', '--threads', '1', ...settings]);
    const { status, steps, evals } = JSON.parse(stdout);
    assert.equal(status, 'finished');
    const [before, after] = [evals[0].accuracy, evals.at(-1).accuracy];
    if (whole) assert.ok(after - before >= 0.3, `accuracy went from ${before} to ${after}`);

    const versions = (await run(['sh', '-c', 'echo "Node $(node -v), npm $(npm -v), as $(id -un)"'])).stdout;
    console.log(`ok  ${kind}, ${versions}: ${steps.length} steps${whole ? `, accuracy ${before} to ${after}` : ''}`);
    for (const line of stderr.split('\n')) if (/scripts/.test(line)) console.log(`    ${line}`);
    if (first) await checkTypes(run);
    rmSync(run.cwd, { recursive: true });
  }
}

const outcomes = await Promise.allSettled([checkWithoutCompiler(nodes[0], sources.tarball), ...nodes.map(checkNode)]);
for (const { reason } of outcomes.filter(({ status }) => status === 'rejected')) {
  console.error(`FAILED  ${reason.message}`);
  process.exitCode = 1;
}
