// npm run gpu-bundle [-- <file>]: packs gpu-check into one file that unpacks and runs itself, for a Linux machine that
// has CUDA and PyTorch but no Node and no network.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import {
  copyFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { cachePath, packagePath } from '../dist/util/paths.js';
import { scratch } from '../test/support/scratch.js';

const LARGEST_BYTES = 40e6;
/** What TRL needs beyond PyTorch, transformers, accelerate, pyarrow and pandas, and what those need. */
const WHEELS = ['trl==1.21.0', 'datasets==5.2.0', 'dill==0.4.1', 'multiprocess==0.70.19'];
const PYTHON_VERSION = '3.12';
const TEST_PACKAGES = ['fast-check', 'pure-rand'];
const SOURCES = ['assets', 'bench', 'bin', 'native', 'python', 'recipes', 'scripts', 'test', '*.json'];
const UNUSED = ['*.d.ts', '*.map', '.tsbuildinfo', '__pycache__'];

const root = packagePath();
const output = resolve(process.env.INIT_CWD ?? '.', process.argv[2] ?? join(root, 'gpu-bundle.run'));
const hash = (...parts) =>
  createHash('sha256')
    .update(Buffer.concat(parts.map((part) => Buffer.from(part))))
    .digest('hex')
    .slice(0, 16);
const run = (command, args, input) =>
  execFileSync(command, args, { cwd: root, input, maxBuffer: 1 << 30, stdio: ['pipe', 'pipe', 'inherit'] });

/** A compressed tar. Any number of them, end to end, unpack as one. */
function pack(folder, paths, level, excluded = []) {
  const flags = ['--owner=0', '--group=0', ...[...UNUSED, ...excluded].map((pattern) => `--exclude=${pattern}`)];
  const tar = run('tar', ['-c', ...flags, '-C', folder, '--null', '-T', '-'], paths.join('\0'));
  return run('xz', ['-T0', '--x86', `--lzma2=preset=${level}`], tar);
}

function cached(name, key, make) {
  const file = cachePath('gpu-bundle', `${name}-${hash(key)}.tar.xz`);
  if (!existsSync(file)) {
    console.log(`Packing ${name}, which is then cached.`);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(`${file}.${process.pid}`, make());
    renameSync(`${file}.${process.pid}`, file);
  }
  return readFileSync(file);
}

function packNode() {
  const folder = scratch();
  mkdirSync(join(folder, 'tools'));
  copyFileSync(process.execPath, join(folder, 'tools/node'));
  run('strip', [join(folder, 'tools/node')]);
  return pack(folder, ['tools'], 6);
}

function packWheels() {
  const folder = scratch();
  const wanted = ['--no-deps', '--only-binary=:all:', '--python-version', PYTHON_VERSION, ...WHEELS];
  run('python3', ['-m', 'pip', 'install', '--quiet', '--no-compile', '--target', join(folder, 'wheels'), ...wanted]);
  return pack(folder, ['wheels'], 6);
}

function runTimePackages() {
  const { packages } = JSON.parse(readFileSync(join(root, 'package-lock.json'), 'utf8'));
  // Of the optional ones, only esbuild's program is needed: tsx runs it.
  const isNeeded = ([path, { dev, optional, devOptional }]) =>
    optional ? path.includes('@esbuild/') : (!dev && !devOptional) || TEST_PACKAGES.includes(path.split('/').at(-1));
  return Object.entries(packages)
    .filter((entry) => entry[0] && isNeeded(entry) && existsSync(join(root, entry[0])))
    .map(([path, { version }]) => ({ path, version }));
}

function packPackages(packages) {
  const sqlite = ['deps', 'src', 'build/Release/obj*', 'build/Release/*.a'].map((path) => `better-sqlite3/${path}`);
  return pack(
    root,
    packages.map(({ path }) => path),
    6,
    sqlite,
  );
}

function packRlr() {
  const listed = run('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard', ...SOURCES]).toString();
  const built = 'native/build/Release';
  const addons = readdirSync(join(root, built)).filter((name) => /\.(node|so)$/.test(name));
  const sources = listed.split('\0').filter((path) => path && existsSync(join(root, path)));
  return pack(root, [...sources, 'dist', 'LICENSE', ...addons.map((name) => join(built, name))], 1);
}

const launcher = (id) => `#!/bin/sh
# sh <this file> [arguments of gpu-check], or: sh <this file> exec <command>
set -e
tree="\${TMPDIR:-/tmp}/rlr-gpu-$(id -u)-${id}"
if [ ! -O "$tree/unpacked" ]; then
  rm -rf "$tree"
  mkdir -m 700 "$tree"
  tail -n +"$(($(grep -anm1 '^exit$' "$0" | cut -d: -f1) + 1))" "$0" |
    if command -v xz >/dev/null; then xz -dc -T0
    else python3 -c 'import lzma, shutil, sys; shutil.copyfileobj(lzma.open(sys.stdin.buffer), sys.stdout.buffer)'
    fi | tar -xi -C "$tree"
  ln -s ../bin/rlr.js "$tree/tools/rlr"
  : >"$tree/unpacked"
fi
export PATH="$tree/tools:$PATH" PYTHONPATH="$tree/wheels\${PYTHONPATH:+:$PYTHONPATH}"
export RLR_PEER_PYTHON="\${RLR_PEER_PYTHON:-$(command -v python3)}"
if [ "$1" = exec ]; then shift; cd "$tree"; exec "$@"; fi
exec node "$tree/scripts/gpu-check/main.js" "$@"
exit
`;

const [runtime, packages] = [`${process.version} ${process.arch}`, runTimePackages()];
const parts = {
  Node: cached('node', runtime, packNode),
  packages: cached('packages', JSON.stringify([runtime, packages]), () => packPackages(packages)),
  wheels: cached('wheels', [PYTHON_VERSION, ...WHEELS].join(), packWheels),
  rlr: packRlr(),
};
const bundle = Buffer.concat([Buffer.from(launcher(hash(...Object.values(parts)))), ...Object.values(parts)]);
const megabytes = ({ length }) => `${(length / 1e6).toFixed(1)} MB`;
const sizes = `${megabytes(bundle)} (${Object.entries(parts)
  .map(([name, part]) => `${name} ${megabytes(part)}`)
  .join(', ')})`;
if (bundle.length >= LARGEST_BYTES) {
  rmSync(output, { force: true });
  console.error(`The bundle would take ${sizes}, and must stay under ${LARGEST_BYTES / 1e6} MB.`);
  process.exit(1);
}
mkdirSync(dirname(output), { recursive: true });
writeFileSync(output, bundle, { mode: 0o755 });
const shown = relative(process.cwd(), output).startsWith('..') ? output : relative(process.cwd(), output);
console.log(`Wrote ${output}: ${sizes}. On the machine with the GPU:
  sh ${shown} [section...] --out <folder>
  sh ${shown} exec <command>    # in the unpacked tree, with node, rlr and the wheels at hand`);
